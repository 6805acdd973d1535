#pragma once

#include <cstdint>

#include "model/inventory.hpp"

namespace accelplan {

enum class Framework : uint8_t { fsdp, deepspeed, megatron };

struct Accelerator;
struct FrameworkChoice;
struct FrameworkProfile;

// What is to be trained, with every default settled. It borrows the model.
struct TrainingJob {
  const Model *model = nullptr;
  Framework framework = Framework::fsdp;
  const FrameworkProfile *release = nullptr;  // null for the newest
  TrainMethod method = TrainMethod::full;
  int64_t lora_rank = 0;  // on every projection of the decoder layers; 0 for full training
  Precision precision = Precision::bf16_mixed;
  Optimizer optimizer = Optimizer::adamw;
  int64_t context = 0;
  double rope_factor = 1;
  bool offloads_optimizer = false, offloads_parameters = false, offloads_activations = false;
  bool chunked_loss = false, compiled = false;
  bool is_ported = false;  // the card runs its vendor's own counterpart of the framework
};

struct Offload {
  std::string_view name;
  bool TrainingJob::*is_on;
};
inline constexpr Offload kOffloads[] = {{"optimizer", &TrainingJob::offloads_optimizer},
                                        {"parameters", &TrainingJob::offloads_parameters},
                                        {"activations", &TrainingJob::offloads_activations}};

// `accelerator` is null for an unknown card.
TrainingJob settle_job(const Model &model, const FrameworkChoice &framework, const Options &options,
                       const Accelerator *accelerator);

// Whether weights that the checkpoint stores in this format stay so, under adapters, or are expanded as they load.
bool keeps_format(const TrainingJob &job, Quant family);
// The format that the decoder's weights keep; empty when they are plain, or are expanded.
std::optional<Quant> kept_format(const TrainingJob &job);

std::vector<std::string> offload_names(const TrainingJob &job);

// How a job is spread over ranks, and cut into micro-batches: what the search chooses.
// In rank order tp varies fastest, then cp, then dp, then pp.
struct TrainingLayout {
  int64_t tp = 1, pp = 1, dp = 1, cp = 1;
  int64_t ep = 1;     // ranks that one layer's experts are dealt over; it divides dp x cp, and adds no ranks
  int64_t zero = 0;   // 1 shards the optimizer's state, 2 the gradients too, 3 the weights too
  int64_t shard = 1;  // neighbours among the dp x cp ranks that share one copy of what is sharded; 1 at stage 0
  int64_t micro_batch = 1;
  int64_t micro_batches = 1;  // that each replica runs in one step
  Recompute recompute = Recompute::none;
  bool sequence_parallel = false;

  int64_t ranks() const { return tp * pp * dp * cp; }
  int64_t replicas() const { return dp * cp; }  // of each weight, before sharding
  int64_t global_batch() const { return dp * micro_batch * micro_batches; }
  int64_t stage_of(int64_t rank) const { return rank / (ranks() / pp); }
  bool operator==(const TrainingLayout &) const = default;
};

}  // namespace accelplan
