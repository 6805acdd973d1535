#include "train/rules.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "engine/mesh_rules.hpp"
#include "train/framework.hpp"

namespace accelplan {
namespace {

constexpr std::string_view axis_name(TrainingAxis axis) { return kTrainingAxisNames[static_cast<size_t>(axis)]; }

int64_t axis_size(const TrainingLayout &layout, TrainingAxis axis) {
  const int64_t sizes[] = {layout.tp, layout.pp, layout.cp, layout.ep};
  return sizes[static_cast<size_t>(axis)];
}

bool routes_to_experts(const Model &model) {
  return std::ranges::any_of(model.blocks, [](const Block &block) { return block.experts > 0; });
}

// Whether one kind of layer can be split along one axis.
struct BlockSplit {
  const TrainingJob &job;
  const Block &block;
  TrainingAxis axis;
  int64_t size;
  std::string *why;

  bool divides(int64_t count, std::string_view what) const {
    return count % size == 0 || refuse_mesh(why, "{} {} does not divide {} ({})", axis_name(axis), size, what, count);
  }

  bool splits_heads(bool may_exceed_kv_heads) const {
    if (!divides(block.heads, "the attention heads")) return false;
    if (!may_exceed_kv_heads) return divides(block.kv_heads, "the KV heads");
    return block.kv_heads % size == 0 || size % block.kv_heads == 0 ||
           refuse_mesh(why, "{} {} neither divides the KV heads ({}) nor is a multiple of them", axis_name(axis), size,
                       block.kv_heads);
  }

  bool splits_mixer() const {
    return std::ranges::all_of(block.mixer_heads,
                               [&](int64_t heads) { return divides(heads, "the recurrent layers' heads or groups"); });
  }

  bool splits_tensors() const {
    const auto is_expert_bias = [](const TensorGroup &t) { return t.role == Role::expert && !t.is_linear; };
    if (job.framework == Framework::megatron && std::ranges::any_of(block.tensors, is_expert_bias)) {
      return refuse_mesh(why, "Megatron does not split experts that have biases over tp");
    }
    return splits_heads(profile_of(job).tp_exceeds_kv_heads) && divides(block.mlp_width, "the MLP's width") &&
           divides(block.expert_width, "an expert's width") && splits_mixer();
  }

  bool splits_context() const {
    const FrameworkProfile &profile = profile_of(job);
    if (!profile.context_splits_recurrence &&
        std::ranges::count(block.caches, CacheKind::recurrent, &Cache::kind) > 0) {
      return refuse_mesh(why, "{} has no context parallelism for recurrent layers", profile.title);
    }
    return splits_mixer() && (!profile.context_splits_heads || splits_heads(true));
  }

  bool accepted() const {
    if (axis == TrainingAxis::tp) return splits_tensors();
    return axis == TrainingAxis::cp ? splits_context() : divides(block.experts, "the experts");
  }
};

bool accepts_sharding(const TrainingJob &job, const TrainingLayout &layout, std::string *why) {
  const FrameworkProfile &profile = profile_of(job);
  const int64_t replicas = layout.replicas(), shard = layout.shard;
  if (replicas % layout.ep != 0) return refuse_mesh(why, "ep {} does not divide dp x cp ({})", layout.ep, replicas);
  if (replicas % shard != 0) return refuse_mesh(why, "shard {} does not divide dp x cp ({})", shard, replicas);
  if (profile.context_shards_weights && layout.cp > 1) {
    if (layout.zero < 2) return refuse_mesh(why, "with cp, {} needs ZeRO stage 2 or 3", profile.title);
    if (shard % layout.cp != 0 || (shard == layout.cp && layout.dp > 1)) {
      return refuse_mesh(why, "{} shards over cp {} and part of dp, so shard must be a larger multiple of it, not {}",
                         profile.title, layout.cp, shard);
    }
  }
  if (layout.zero == 0) return shard == 1 || refuse_mesh(why, "ZeRO stage 0 shards nothing, so shard must be 1");
  if (shard == 1 && replicas > 1) return refuse_mesh(why, "shard 1 shards nothing, which is ZeRO stage 0");
  if (!profile.hybrid_sharding && shard != replicas) {
    return refuse_mesh(why, "{} shards over all of dp x cp ({}), not over {}", profile.title, replicas, shard);
  }
  return shard % layout.ep == 0 || refuse_mesh(why, "ep {} does not divide shard ({})", layout.ep, shard);
}

bool accepts_stage(const TrainingJob &job, const TrainingLayout &layout, std::string *why) {
  const FrameworkProfile &profile = profile_of(job);
  const auto reaches = [&](bool is_used, int64_t least, std::string_view what) {
    return !is_used || layout.zero >= least ||
           refuse_mesh(why, "{} needs ZeRO stage {}{} for {}", profile.title, least, least < 3 ? " or higher" : "",
                       what);
  };
  if (layout.shard > 1 && layout.zero >= (job.framework == Framework::fsdp ? 2 : 3)) {
    if (const auto kept = kept_format(job); kept == Quant::awq || kept == Quant::gptq) {
      return refuse_mesh(why, "{} shards parameters, and {} keeps its weights in integer buffers", profile.title,
                         name_of(*kept));
    }
  }
  if (job.is_ported && layout.zero > profile.port_most_stage) {
    return refuse_mesh(why, "on this card there is no ZeRO stage above {}", profile.port_most_stage);
  }
  if (layout.pp > 1 && layout.zero > profile.pipeline_most_stage) {
    return refuse_mesh(why, "{} has no pipeline parallelism above ZeRO stage {}", profile.title,
                       profile.pipeline_most_stage);
  }
  return reaches(job.offloads_parameters, profile.parameter_offload_stage, "offloading parameters") &&
         reaches(job.offloads_optimizer, profile.optimizer_offload_stage, "offloading the optimizer") &&
         reaches(job.precision == Precision::bf16_pure, profile.pure_bf16_stage, "bf16-pure");
}

bool accepts_axes_together(const TrainingJob &job, const TrainingLayout &layout, std::string *why) {
  const FrameworkProfile &profile = profile_of(job);
  for (const auto &[one, other] : profile.exclusive_axes) {
    if (axis_size(layout, one) > 1 && axis_size(layout, other) > 1) {
      return refuse_mesh(why, "{} does not combine {} with {}", profile.title, axis_name(one), axis_name(other));
    }
  }
  if (!layout.sequence_parallel || layout.tp == 1) return true;
  if (!profile.sequence_parallel) return refuse_mesh(why, "{}'s tp has no sequence parallelism", profile.title);
  return job.context / layout.cp % layout.tp == 0 ||
         refuse_mesh(why, "with sequence parallelism, tp x cp ({}) must divide the context ({})", layout.tp * layout.cp,
                     job.context);
}

bool megatron_accepts(const TrainingJob &job, const TrainingLayout &layout, std::string *why) {
  if (layout.tp > 1 && !layout.sequence_parallel && routes_to_experts(*job.model)) {
    return refuse_mesh(why, "Megatron needs sequence parallelism to train experts with tp");
  }
  if (job.offloads_activations && (layout.pp > 1 || layout.recompute != Recompute::none)) {
    return refuse_mesh(why, "Megatron offloads activations only without pipeline stages and recomputation");
  }
  if (layout.zero != 1 && (job.offloads_optimizer || job.optimizer == Optimizer::adamw_8bit)) {
    return refuse_mesh(why, "Megatron offloads the optimizer, or keeps it in 8 bits, only at ZeRO stage 1");
  }
  return true;
}

std::string_view missing_in_megatron(const TrainingJob &job) {
  if (job.method == TrainMethod::qlora) return "has no QLoRA";
  if (job.precision == Precision::bf16_pure) return "always keeps master weights, so it has no bf16-pure";
  if (job.offloads_parameters) return "does not offload parameters";
  if (job.offloads_optimizer && job.optimizer != Optimizer::adamw) return "offloads no optimizer but adamw";
  return {};
}

// Accelerate's ring attention is causal over the whole sequence, and takes no other mask.
bool attends_to_whole_context(const TrainingJob &job) {
  const auto is_whole = [&](const Cache &cache) {
    return cache.kind == CacheKind::full || (cache.kind == CacheKind::sliding && cache.window >= job.context);
  };
  return job.model->generates && job.model->towers.empty() &&
         std::ranges::all_of(job.model->blocks,
                             [&](const Block &block) { return std::ranges::all_of(block.caches, is_whole); });
}

}  // namespace

std::string unsupported_job(const TrainingJob &job, const Accelerator *accelerator) {
  const FrameworkProfile &profile = profile_of(job);
  if (const auto missing = missing_in_megatron(job); job.framework == Framework::megatron && !missing.empty()) {
    return format("{} {}", profile.title, missing);
  }
  if (accelerator == nullptr) return {};
  const Accelerator &card = *accelerator;
  if (std::ranges::count(profile.no_vendors, card.vendor) > 0) {
    return format("{} does not run on {}", profile.title, card.id);
  }
  if (job.method == TrainMethod::qlora && std::ranges::count(profile.no_qlora_vendors, card.vendor) > 0) {
    return format("bitsandbytes, which QLoRA needs, does not run on {}", card.id);
  }
  if (job.precision == Precision::fp8_mixed && card.has_fp8 == false) return format("{} has no FP8", card.id);
  if (job.precision != Precision::fp16_mixed && job.precision != Precision::fp32 && card.has_bf16 == false) {
    return format("{} has no bfloat16", card.id);
  }
  return {};
}

bool accepts_axis(const TrainingJob &job, TrainingAxis axis, int64_t size, std::string *why) {
  const Model &model = *job.model;
  if (size == 1) return true;
  if (model.is_only_a_size()) {
    return refuse_mesh(why, "a model known only by its size cannot be split by {}", axis_name(axis));
  }
  if (axis == TrainingAxis::pp) {
    return size <= std::ssize(model.layers) ||
           refuse_mesh(why, "pp {} is more than the layers ({})", size, model.layers.size());
  }
  if (axis == TrainingAxis::ep && !routes_to_experts(model)) return refuse_mesh(why, "ep needs a model with experts");
  // A ring gives each rank an early and a late piece, to even out causal attention.
  if (const int64_t pieces = profile_of(job).context_splits_heads ? size : 2 * size;
      axis == TrainingAxis::cp && job.context % pieces != 0) {
    return refuse_mesh(why, "cp {} cuts the context ({}) into {} pieces, which must be equal", size, job.context,
                       pieces);
  }
  return std::ranges::all_of(model.blocks,
                             [&](const Block &block) { return BlockSplit{job, block, axis, size, why}.accepted(); });
}

bool accepts_layout(const TrainingJob &job, const TrainingLayout &layout, std::string *why) {
  if (job.framework == Framework::deepspeed && layout.zero == 3 && layout.ep > 1 && layout.cp > 1) {
    return refuse_mesh(why, "DeepSpeed does not combine ep with cp at ZeRO stage 3");
  }
  // The stage comes last: a search chooses it, so any other rule says more about why a pinned layout fails.
  return accepts_axes_together(job, layout, why) &&
         (job.framework != Framework::megatron || megatron_accepts(job, layout, why)) &&
         accepts_sharding(job, layout, why) && accepts_stage(job, layout, why);
}

bool proposes_axis(const TrainingJob &job, TrainingAxis axis) {
  const FrameworkProfile &profile = profile_of(job);
  const Model &model = *job.model;
  if (model.is_only_a_size() || std::ranges::count(profile.proposed_axes, axis) == 0) return false;
  if (job.framework == Framework::fsdp) return axis != TrainingAxis::cp || attends_to_whole_context(job);
  // DeepSpeed replaces the modules that it splits, and knows neither adapters nor 4-bit layers.
  if (job.framework == Framework::deepspeed && job.method != TrainMethod::full) return false;
  return axis != TrainingAxis::ep || routes_to_experts(model);
}

bool proposes_sequence_parallel(const TrainingJob &job) { return profile_of(job).sequence_parallel; }

std::span<const int64_t> proposed_zero_stages(const TrainingJob &job) {
  const FrameworkProfile &profile = profile_of(job);
  std::span<const int64_t> stages = profile.proposed_stages;
  if (job.is_ported) stages = {stages.begin(), std::ranges::upper_bound(stages, profile.port_most_stage)};
  // Accelerate's one setting for offloading belongs to sharded modules.
  const bool offloads = job.offloads_optimizer || job.offloads_parameters;
  return job.framework == Framework::fsdp && offloads ? stages.last(1) : stages;
}

std::span<const Recompute> proposed_recomputation(const TrainingJob &job) {
  const std::span<const Recompute> choices = profile_of(job).proposed_recomputation;
  if (!job.offloads_activations) return choices;
  // The others offload what recomputation keeps.
  return job.framework == Framework::megatron ? choices.first(1) : choices.last(1);
}

int64_t training_stage_layers(const TrainingJob &job, int64_t pp, int64_t stage) {
  const int64_t layers = std::ssize(job.model->layers), spare = layers % pp;
  // Where we may choose, the last stage is left lighter for the head, and then the first for the embedding.
  const int64_t first = profile_of(job).spare_layers_first ? 0 : pp - 1 - spare;
  return layers / pp + (stage >= first && stage < first + spare ? 1 : 0);
}

}  // namespace accelplan
