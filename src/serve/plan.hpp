#pragma once

#include "plan/plan.hpp"
#include "serve/search.hpp"

namespace accelplan {

class ServingPlan final : public Plan {
 public:
  using Plan::Plan;

  EngineChoice engine;
  MeshChoice mesh;

  Workload workload() const { return {*request.model, *engine.profile, request.options, mesh.accelerator}; }
  const Parallel &parallel() const { return mesh.ledger.parallel(); }
  // Sequences of this length that fit at once, over all replicas.
  double concurrency_at(int64_t length) const;

  const Allotment &allotment() const override { return mesh; }
  MeshAxes axes() const override;
  std::span<const StageLedger> stages() const override { return mesh.ledger.stages(); }
  int64_t stage_of(int64_t rank) const override { return rank / parallel().tp % parallel().pp; }
  int64_t error_bytes() const override { return mesh.ledger.error_bytes(); }
  int64_t max_context() const override;
  std::optional<double> max_concurrency() const override { return concurrency_at(context); }
  Options resolved_options() const override;
  EngineLabel engine_label() const override;
  std::optional<Speed> speed() const override;
  std::vector<Remedy> remedies() const override;
  std::vector<std::string> assumptions() const override;
  void write_workload(JsonWriter &json) const override;
  PlanMaker maker() const override;

 private:
  void add_warnings(std::vector<std::string> &warnings) const override;
};

std::shared_ptr<const Plan> plan_serving(PlanRequest &&request, Effort effort);

}  // namespace accelplan
