#pragma once

#include <algorithm>

#include "memory/resident.hpp"
#include "plan/plan.hpp"

namespace accelplan {

struct Framework;

// What is to be trained, with every default settled. It borrows the model.
struct TrainingJob {
  const Model *model = nullptr;
  const Framework *framework = nullptr;
  TrainMethod method = TrainMethod::full;
  int64_t lora_rank = 0;  // 0 for full training
  Precision precision = Precision::bf16_mixed;
  Optimizer optimizer = Optimizer::adamw;
  int64_t context = 0, reserve = 0;
  double rope_factor = 1;
  bool offloads_optimizer = false, offloads_parameters = false, offloads_activations = false;
  bool chunked_loss = false, compiled = false;
  bool fused_loss = false, unfused_optimizer = false, defers_gradient_sync = false, expands_segments = false;
  std::optional<GradientDtype> gradient_dtype = {};

  std::vector<std::string> lora_targets = {};  // names, or kAttentionTargets; none for all-linear
  bool adapts_experts = true;
  // Of the weights that are not trained.
  std::optional<BaseDtype> base_dtype = {};
  bool quantizes_experts = false, upcasts = false, freezes_encoders = false;

  Objective objective = Objective::sft;
  bool has_reference = false;
  double generator_share = 0;
  int64_t generator_tp = 1, generator_context = 0;
  bool generator_sleeps = false;

  bool is_ported = false;  // the card runs its vendor's own counterpart of the framework

  // bitsandbytes quantizes the frozen projections as they load.
  bool quantizes() const { return method == TrainMethod::qlora || base_dtype == BaseDtype::int8; }
  // The frozen weights that are not quantized take 32 bits.
  bool has_wide_base() const { return upcasts || base_dtype == BaseDtype::float32 || precision == Precision::fp32; }

  // The layers of one pipeline stage, as the framework's settings will divide them.
  int64_t stage_layers(int64_t pp, int64_t stage) const;
};

struct Offload {
  std::string_view name;
  bool TrainingJob::*is_on;
};
inline constexpr Offload kOffloads[] = {{"optimizer", &TrainingJob::offloads_optimizer},
                                        {"parameters", &TrainingJob::offloads_parameters},
                                        {"activations", &TrainingJob::offloads_activations}};

// Refuses options that contradict each other, or do not apply to the method or the objective.
void check_job_options(const Options &options);

// `accelerator` is null for an unknown card.
TrainingJob settle_job(const Model &model, const Framework &framework, const Options &options,
                       const Accelerator *accelerator);

// Whether weights that the checkpoint stores in this format stay so, under adapters, or are expanded as they load.
bool keeps_format(const TrainingJob &job, Quant family);
// The format that the decoder's weights keep; empty when they are plain, or are expanded.
std::optional<Quant> kept_format(const TrainingJob &job);

std::vector<std::string> offload_names(const TrainingJob &job);

// How a job is spread over ranks, and cut into micro-batches: what the search chooses.
// In rank order tp varies fastest, then cp, then dp, then pp.
struct TrainingLayout : MeshAxes, StepSettings {
  int64_t replicas() const { return dp * cp; }  // of each weight, before sharding
  int64_t expert_tp() const { return tp / expert_fold; }
  // Ranks that hold different experts cannot share a copy.
  int64_t expert_shard() const { return zero == 0 ? 1 : std::max<int64_t>(1, shard * expert_fold / ep); }
  int64_t global_batch() const { return dp * micro_batch * micro_batches; }
  Sharding sharding() const { return {.tp = tp, .expert_deal = ep, .expert_slices = expert_tp()}; }
};

}  // namespace accelplan
