#pragma once

#include <functional>
#include <numeric>

#include "memory/axes.hpp"
#include "memory/ledger.hpp"
#include "plan/request.hpp"
#include "plan/traffic.hpp"
#include "profile/release.hpp"

namespace accelplan {

// Why a plan does not fit.
struct Reason {
  const char *code;
  std::string message;
  std::optional<int64_t> short_bytes;
};

enum class ContextSource : uint8_t { given, model, shortened, assumed };
inline constexpr std::string_view kContextSourceNames[] = {"given", "model", "shortened", "assumed"};

// The hardware that a mesh takes.
struct Allotment {
  RankPlacement placement;
  const Accelerator *accelerator = nullptr;  // that the plan was resolved for
  std::optional<int32_t> slice;
  int64_t machines = 0;
};

// How a training step is sharded and cut into micro-batches.
struct StepSettings {
  int64_t zero = 0;   // 1 shards the optimizer's state, 2 the gradients too, 3 the weights too
  int64_t shard = 1;  // neighbours among the dp x cp ranks that share one copy of what is sharded; 1 at stage 0
  int64_t micro_batch = 1;
  int64_t micro_batches = 1;  // that each replica runs in one step
  Recompute recompute = Recompute::none;
  bool sequence_parallel = false;
  int64_t expert_fold = 1;  // of the tp ranks, so many hold different experts; the others slice each expert
};

// Ranks that work together, with their devices and ledgers. When nothing fits, it is the nearest legal mesh.
struct RankGroup : Allotment {
  MeshAxes mesh;
  std::optional<StepSettings> step;  // empty for serving
  int64_t stage_stride = 1;          // between the ranks of neighbouring pipeline stages
  std::vector<RankMemory> ranks;     // an entry for each, or one for all
  bool is_linked = false;            // by NVLink

  std::vector<StageLedger> stages;
  Ledger host;  // of each machine
  std::optional<int64_t> host_total_bytes;
  Slack slack;
  int64_t error_bytes = 0;

  int64_t stage_of(int64_t rank) const { return rank / stage_stride % mesh.pp; }
  const StageLedger &tightest_stage() const { return stages[slack.stage]; }
};

// How an engine that takes GGUF deals a model to the devices and the host. A slot is a layer, or the output.
struct LayerSplit {
  std::shared_ptr<const Model> model;  // in that form
  int64_t slots = 0;
  std::vector<int64_t> device_slots;  // the host has those before them
  int64_t cpu_moe = 0;
  std::string host_tensors;
  int64_t host_weight_bytes = 0;  // beside the embeddings
  bool needs_unknown_host = false;
  std::optional<double> tokens_per_s;  // of one stream

  int64_t gpu_layers() const { return std::reduce(device_slots.begin(), device_slots.end()); }
};

// The answer, as plain data. What a scheduler rarely wants is worked out from it on request: see plan/report.hpp.
struct Plan {
  PlanRequest request;
  ReleaseChoice engine;
  int64_t context = 0;
  ContextSource context_source = ContextSource::given;
  RankGroup group;
  std::optional<LayerSplit> offload;
  std::vector<Reason> reasons;
  bool is_doubtful = false;  // whatever its ledger says
  bool is_partial = false;   // it leaves out settings of its source, so either verdict may be wrong
  int64_t usable_ranks = 0;  // the most that could have worked together
  std::vector<std::string> hardware_warnings;
  // Of serving. They are kept, since the C functions that give them cannot fail and so must not allocate.
  int64_t max_context = 0;
  std::optional<double> max_concurrency;
  std::optional<Traffic> traffic;
  std::optional<int64_t> port;  // when other servers share its machine
  // Of a disaggregated deployment, whose own group decodes.
  std::shared_ptr<const Plan> prefill;
  double transfer_s = 0;  // of one prompt's cache

  const Topology &topology() const { return *group.placement.topology; }
  bool fits() const { return reasons.empty(); }
  // It fits by more than the error of the fitted lines.
  bool has_room() const { return fits() && group.slack.bytes >= group.error_bytes; }
  // Those lines say nothing about this hardware.
  bool has_unknown_overheads() const;
  bool is_tight() const;
  // That it takes any part of, with its prefill group; null for one that is no known instance.
  std::vector<const Instance *> machines() const;
  std::optional<double> usd_per_hour() const;
};

// The start of every search: gives the devices to search, and adds the reasons that no mesh can mend.
// `unsupported_on` says why the engine cannot run on a card, or nothing.
Hardware begin_plan(Plan &plan, const std::function<std::string(const Accelerator *)> &unsupported_on);

// Adds the reason for a context that is longer than the model's.
void check_context(Plan &plan);

// Why a mesh of so many ranks finds no place on a pool.
Reason lack_of_devices(const DevicePool &pool, int64_t ranks);

}  // namespace accelplan
