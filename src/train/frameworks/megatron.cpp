#include <algorithm>

#include "train/adapters.hpp"
#include "train/frameworks/megatron_shape.hpp"

namespace accelplan {
namespace {

void write_megatron_mesh(SettingsWriter &out) {
  const TrainingLayout &layout = out.layout;
  out.flag("--tensor-model-parallel-size", layout.tp);
  out.flag("--pipeline-model-parallel-size", layout.pp);
  if (std::ssize(out.job.model->layers) % layout.pp != 0) {
    std::vector<std::string> stages;
    stages.reserve(static_cast<size_t>(layout.pp));
    for (int64_t stage = 0; stage < layout.pp; ++stage) {
      stages.push_back(format("t*{}", out.job.stage_layers(layout.pp, stage)));
    }
    out.flag("--pipeline-model-parallel-layout", format("E{},L", join(stages, "|")));
  }
  if (layout.cp > 1) out.flag("--context-parallel-size", layout.cp);
  if (layout.ep > 1) out.flag("--expert-model-parallel-size", layout.ep);
  if (layout.expert_fold > 1) out.flag("--expert-tensor-parallel-size", layout.expert_tp());
  if (layout.sequence_parallel && layout.tp > 1) out.flag("--sequence-parallel");
  // Before Blackwell, Megatron insists on this with tp or cp; its FSDP refuses it.
  if (layout.zero < 2 && layout.tp * layout.cp > 1) out.variable("CUDA_DEVICE_MAX_CONNECTIONS", 1);
}

void write_megatron_sharding(SettingsWriter &out) {
  const TrainingLayout &layout = out.layout;
  out.flag("--overlap-grad-reduce");
  if (layout.zero == 0) return;
  out.flag("--use-distributed-optimizer");
  out.flag("--overlap-param-gather");
  if (layout.shard < layout.replicas()) {
    out.flag("--num-distributed-optimizer-instances", layout.replicas() / layout.shard);
  }
  if (layout.zero == 1) return;
  out.flag("--use-megatron-fsdp");
  out.flag("--data-parallel-sharding-strategy", layout.zero == 2 ? "optim_grads" : "optim_grads_params");
  out.flag("--ckpt-format", "fsdp_dtensor");
  if (layout.zero == 3) out.flag("--init-model-with-meta-device");
}

void write_megatron_numbers(SettingsWriter &out) {
  const TrainingJob &job = out.job;
  if (job.precision != Precision::fp32) out.flag(job.precision == Precision::fp16_mixed ? "--fp16" : "--bf16");
  if (job.precision == Precision::fp8_mixed) {
    out.flag("--fp8-format", "hybrid");
    out.flag("--fp8-recipe", "tensorwise");  // the default, delayed scaling, cannot recompute norms
  }
  if (job.gradient_dtype == GradientDtype::bfloat16) out.flag("--grad-reduce-in-bf16");
  if (job.gradient_dtype == GradientDtype::float32) out.flag("--accumulate-allreduce-grads-in-fp32");
  out.flag("--optimizer", job.optimizer == Optimizer::sgd ? "sgd" : "adam");
  if (job.offloads_optimizer || job.optimizer == Optimizer::adamw_8bit) out.flag("--use-precision-aware-optimizer");
  if (job.offloads_optimizer) out.flag("--optimizer-cpu-offload");
  if (job.optimizer == Optimizer::adamw_8bit) {
    out.flag("--exp-avg-dtype", "fp8");
    out.flag("--exp-avg-sq-dtype", "fp8");
  }
}

void write_megatron_activations(SettingsWriter &out) {
  const Model &model = *out.job.model;
  const Recompute recompute = out.layout.recompute;
  if (recompute != Recompute::none) {
    out.flag("--recompute-granularity", recompute == Recompute::full ? "full" : "selective");
  }
  if (recompute == Recompute::full) {
    out.flag("--recompute-method", "uniform");
    out.flag("--recompute-num-layers", 1);
  }
  if (recompute == Recompute::attention) out.flag("--recompute-modules", "core_attn");
  if (recompute == Recompute::selective) out.flag("--recompute-modules", "layernorm", "mlp");
  if (recompute == Recompute::selective && has_experts(model)) out.flag("moe");
  // The last layer's are needed again at once.
  if (out.job.offloads_activations && model.layers.size() > 1) {
    out.flag("--cpu-offloading-num-layers", model.layers.size() - 1);
  }
}

struct Megatron final : Framework {
  NamedTexts architectures;  // its flags for what an inventory does not tell

  void read(Row &row) {
    Framework::read(row);
    row("architectures", architectures);
  }

  void write_settings(SettingsWriter &out) const override {
    const TrainingJob &job = out.job;
    write_megatron_mesh(out);
    out.flag("--micro-batch-size", out.layout.micro_batch);
    out.flag("--global-batch-size", out.layout.global_batch());
    out.flag("--seq-length", job.context);
    write_megatron_sharding(out);
    write_megatron_numbers(out);
    write_megatron_activations(out);
    write_megatron_shape(out, text_named(architectures, job.model->architecture));
    if (job.method == TrainMethod::lora) {
      out.note("No flag adds adapters: use Megatron Bridge's LoRA with dim={}, on {}{}.", job.lora_rank,
               job.lora_targets.empty() ? "every projection" : join(adapted_names(job), ", "),
               !has_experts(*job.model) ? ""
               : job.adapts_experts     ? ", the experts included"
                                        : ", but not the experts");
    }
    if (job.fused_loss || job.chunked_loss) {
      out.note("No flag {}: the script must.",
               job.fused_loss ? "fuses the loss with the head" : "computes the loss in chunks");
    }
  }

  std::string_view lacks(const TrainingJob &job) const override {
    if (job.method == TrainMethod::qlora) return "has no QLoRA";
    if (job.quantizes()) return "has no 8-bit base";
    if (job.precision == Precision::bf16_pure) return "always keeps master weights, so it has no bf16-pure";
    if (job.offloads_parameters) return "does not offload parameters";
    if (job.offloads_optimizer && job.optimizer != Optimizer::adamw) return "offloads no optimizer but adamw";
    return {};
  }

  bool combines_axes(const TrainingJob &job, const TrainingLayout &layout, std::string *why) const override {
    if (!Framework::combines_axes(job, layout, why)) return false;
    if (layout.tp > 1 && !layout.sequence_parallel && has_experts(*job.model)) {
      return refuse_mesh(why, "Megatron needs sequence parallelism to train experts with tp");
    }
    if (job.offloads_activations && (layout.pp > 1 || layout.recompute != Recompute::none)) {
      return refuse_mesh(why, "Megatron offloads activations only without pipeline stages and recomputation");
    }
    if (layout.zero != 1 && (job.offloads_optimizer || job.optimizer == Optimizer::adamw_8bit)) {
      return refuse_mesh(why, "Megatron offloads the optimizer, or keeps it in 8 bits, only at ZeRO stage 1");
    }
    if (layout.zero > 0 && job.optimizer == Optimizer::sgd) {
      return refuse_mesh(why, "Megatron's distributed optimizer takes no SGD, which needs ZeRO stage 0");
    }
    return true;
  }

  // It reduces its gradient buffer in place.
  int64_t bucket_elements(const TrainingLayout & /*layout*/, int64_t /*trained*/) const override { return 0; }
};

}  // namespace

Releases read_megatron() { return read_releases<Megatron>("frameworks", "megatron"); }

}  // namespace accelplan
