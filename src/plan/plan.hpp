#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plan/search.hpp"

namespace accelplan {

// For a model that states no longest context, and for showing how far from fitting a model is.
inline constexpr int64_t kPlainContext = 2048;

// What is asked.
struct PlanRequest {
  std::shared_ptr<const Model> model;
  std::shared_ptr<const Topology> topology;
  std::shared_ptr<const std::vector<FreeDevice>> free;  // a cluster's state; null for the topology's own
  Options options;
};

// Why a plan does not fit.
struct Reason {
  const char *code;
  std::string message;
  std::optional<int64_t> short_bytes;
};

enum class ContextSource : uint8_t { given, model, shortened, assumed };

// The answer. Remedies, alternatives and speed are worked out from it on request, since a scheduler rarely wants them.
struct Plan {
  PlanRequest request;
  EngineChoice engine;
  MeshChoice mesh;  // when nothing fits, the nearest legal one
  int64_t context = 0;
  ContextSource context_source = ContextSource::given;
  Slack slack;
  std::vector<Reason> reasons;
  std::vector<std::string> hardware_warnings;

  Workload workload() const { return {*request.model, *engine.profile, request.options, mesh.accelerator}; }
  const Topology &topology() const { return *mesh.placement.topology; }
  const Parallel &parallel() const { return mesh.ledger.parallel(); }
  int64_t stage_of(int64_t rank) const { return rank / parallel().tp % parallel().pp; }
  // The device with the least room.
  const StageLedger &tightest_stage() const { return mesh.ledger.stages()[slack.stage]; }

  bool fits() const { return reasons.empty(); }
  // It fits by more than the error of the fitted lines.
  bool has_room() const { return fits() && slack.bytes >= mesh.ledger.error_bytes(); }
  // Those lines say nothing about this hardware.
  bool has_unknown_overheads() const;
  bool is_tight() const;
  int64_t max_context() const;
  // Sequences of this length that fit at once, over all replicas.
  double concurrency_at(int64_t length) const;
  std::optional<double> usd_per_hour() const;
  // Every planning option as resolved: passed back, they give this plan.
  Options resolved_options() const;
};

enum class Effort : uint8_t {
  any_fit,    // and the nearest mesh when there is none
  only_room,  // a plan with room, or nothing
};

std::optional<Plan> try_plan(PlanRequest request, Effort effort);
Plan make_plan(PlanRequest request);

}  // namespace accelplan
