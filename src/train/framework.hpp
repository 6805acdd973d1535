#pragma once

#include "train/job.hpp"

namespace accelplan {

struct SettingsWriter;

enum class TrainingAxis : uint8_t { tp, pp, cp, ep };
inline constexpr std::string_view kTrainingAxisNames[] = {"tp", "pp", "cp", "ep"};
constexpr std::string_view name_of(TrainingAxis axis) { return kTrainingAxisNames[static_cast<size_t>(axis)]; }
constexpr std::span<const std::string_view> choices_of(TrainingAxis /*tag*/) { return kTrainingAxisNames; }
constexpr std::span<const std::string_view> choices_of(Recompute /*tag*/) { return kRecomputeNames; }

// One release of a training framework. What differs in kind is a function, in train/frameworks/. What it can do, and
// how it holds memory, are members, from data/frameworks/; docs/extending.md explains the keys.
struct Framework : Release {
  virtual void write_settings(SettingsWriter &out) const = 0;
  // What the job asks for that no layout gives, such as "has no QLoRA"; empty for nothing.
  virtual std::string_view lacks(const TrainingJob & /*job*/) const { return {}; }
  // The rules between axes, for a layout whose axes are each accepted. It explains a refusal in `why`, if that is
  // given.
  virtual bool combines_axes(const TrainingJob &job, const TrainingLayout &layout, std::string *why) const;
  // Of `proposed_axes`, whether a search tries this one for this job.
  virtual bool suits(const TrainingJob & /*job*/, TrainingAxis /*axis*/) const { return true; }
  virtual bool shards_weights(const TrainingJob & /*job*/, const TrainingLayout &layout) const {
    return layout.zero >= weight_sharding_stage;
  }
  // Whether each rank holds whole gradients until the last micro-batch, though its stage shards them.
  virtual bool keeps_gradients_whole(const TrainingJob & /*job*/, const TrainingLayout & /*layout*/) const {
    return false;
  }
  // For people, what such a job runs under. A framework's profile may stand for the plainer ones too.
  virtual std::string title_for(const TrainingJob & /*job*/, const TrainingLayout & /*layout*/) const { return title; }
  // Of a rank's trained parameters, how many have their gradients copied to be reduced.
  virtual int64_t bucket_elements(const TrainingLayout &layout, int64_t trained) const = 0;

  std::string package;  // whose versions `since` counts
  std::string file_name;
  bool is_fallback = false;  // a remedy offers it in another's place
  std::vector<std::string> no_vendors, no_qlora_vendors;
  NamedTexts ports, forks;  // by vendor. A fork takes the framework's settings, and a port has its own

  std::vector<TrainingAxis> proposed_axes;
  std::vector<int64_t> proposed_stages;
  std::vector<Recompute> proposed_recomputation;

  // The lowest ZeRO stage that has each.
  int64_t optimizer_offload_stage = 0, parameter_offload_stage = 0, pure_bf16_stage = 0;
  int64_t weight_sharding_stage = 3, gradient_offload_stage = INT64_MAX, unit_reducing_stage = INT64_MAX;
  int64_t pipeline_most_stage = 3, port_most_stage = 3;
  bool sequence_parallel = false, hybrid_sharding = false, tp_exceeds_kv_heads = false, splits_expert_biases = true;
  bool folds_experts = false;
  bool context_splits_heads = false, context_splits_recurrence = false, context_shards_weights = false;
  bool offloads_together = false, offloads_without_recomputing = false;
  SpareLayers spare_layers = SpareLayers::last;
  std::vector<std::array<TrainingAxis, 2>> exclusive_axes;

  bool trains_wide_weights = false, widens_bf16_gradients = false, reduces_in_16_bits = false;
  bool shards_by_rows = false, frees_gradients = false, adapts_with_peft = true;
  bool fused_kernels = false, selective_recomputes_mlp = false, works_in_place = false;
  bool splits_logits = true, may_gather_logits = false;

  void read(Row &row);
};

std::span<const Registered> frameworks();
inline const Framework &framework_of(const ReleaseChoice &choice) {
  return static_cast<const Framework &>(*choice.release);
}

}  // namespace accelplan
