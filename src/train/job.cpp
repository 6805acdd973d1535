#include "train/job.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "train/adapters.hpp"
#include "train/framework.hpp"

namespace accelplan {
namespace {

constexpr int64_t kDefaultLoraRank = 16;

void read_offloads(TrainingJob &job, const Options &options) {
  for (const std::string &given : options.offload) {
    for (const std::string_view piece : split(given, ',')) {
      const auto *found = std::ranges::find_if(
          kOffloads, [&](const Offload &offload) { return equal_ignoring_case(offload.name, trim(piece)); });
      if (found == std::end(kOffloads)) {
        fail(Status::invalid_argument, "bad_option", "offload must be optimizer, parameters or activations, not {}",
             quote(piece));
      }
      job.*found->is_on = true;
    }
  }
}

}  // namespace

void check_job_options(const Options &options) {
  const auto refuse_if = [](bool is_given, std::string_view option, std::string_view where) {
    if (is_given) fail(Status::invalid_argument, "inapplicable_option", "{} does not apply {}", option, where);
  };
  const bool is_int8 = options.base_dtype == BaseDtype::int8;
  const Objective objective = options.objective.value_or(Objective::sft);
  if (options.train == TrainMethod::full) {
    refuse_if(options.lora_rank.has_value(), "lora-rank", "to full training");
    refuse_if(options.lora_targets.has_value(), "lora-targets", "to full training");
    refuse_if(options.lora_experts == true, "lora-experts", "to full training");
    refuse_if(options.upcast == true, "upcast", "to full training");
    refuse_if(is_int8, "base-dtype int8", "to full training");
    refuse_if(options.base_dtype && objective == Objective::sft && options.freeze_encoders != true, "base-dtype",
              "to full training with no reference model or frozen encoder");
  }
  refuse_if(is_int8 && options.train == TrainMethod::qlora, "base-dtype int8", "to QLoRA, whose base has 4 bits");
  refuse_if(options.quantize_experts == true && !is_int8 && options.train != TrainMethod::qlora, "quantize-experts",
            "without QLoRA or base-dtype int8");
  refuse_if(options.reference_model == true && objective == Objective::sft, "reference-model", "without DPO or GRPO");
  refuse_if(options.generator_share && objective != Objective::grpo, "generator-share", "without objective grpo");
  refuse_if(!options.generator_share && options.generator_tp, "generator-tp", "without generator-share");
  refuse_if(!options.generator_share && options.generator_context, "generator-context", "without generator-share");
  refuse_if(!options.generator_share && options.generator_sleeps == true, "generator-sleeps",
            "without generator-share");
  refuse_if(options.gradient_dtype == GradientDtype::float32 && options.precision == Precision::bf16_pure,
            "gradient-dtype float32", "to bf16-pure");
  refuse_if(options.gradient_dtype == GradientDtype::bfloat16 &&
                (options.precision == Precision::fp32 || options.precision == Precision::fp16_mixed),
            "gradient-dtype bfloat16", "to a precision without bfloat16");
}

TrainingJob settle_job(const Model &model, const Framework &framework, const Options &options,
                       const Accelerator *accelerator) {
  const TrainMethod method = options.train.value_or(TrainMethod::full);
  const Objective objective = options.objective.value_or(Objective::sft);
  const bool lacks_bf16 = accelerator != nullptr && accelerator->has_bf16 == false;
  TrainingJob job{
      .model = &model,
      .framework = &framework,
      .method = method,
      .lora_rank = method == TrainMethod::full ? 0 : options.lora_rank.value_or(kDefaultLoraRank),
      .precision = options.precision.value_or(lacks_bf16 ? Precision::fp16_mixed : Precision::bf16_mixed),
      .optimizer = options.optimizer.value_or(Optimizer::adamw),
      .context =
          options.context.value_or(std::min(kPlainContext, context_limit(model, options).value_or(kPlainContext))),
      .reserve = options.reserve.value_or(0),
      .rope_factor = options.rope_factor.value_or(1),
      .chunked_loss = options.chunked_loss.value_or(false),
      .compiled = options.compile.value_or(false),
      .fused_loss = options.fused_loss.value_or(false),
      .unfused_optimizer = options.unfused_optimizer.value_or(false),
      .defers_gradient_sync = options.defer_gradient_sync.value_or(false),
      .expands_segments = options.expandable_segments.value_or(false),
      .gradient_dtype = options.gradient_dtype,
      .base_dtype = options.base_dtype,
      .quantizes_experts = options.quantize_experts.value_or(false),
      .upcasts = options.upcast.value_or(false),
      .freezes_encoders = options.freeze_encoders.value_or(false),
      .objective = objective,
      // With adapters, the model without them is the reference.
      .has_reference = options.reference_model.value_or(objective == Objective::dpo && method == TrainMethod::full),
      .generator_share = options.generator_share.value_or(0),
      .generator_tp = options.generator_tp.value_or(1),
      .generator_sleeps = options.generator_sleeps.value_or(false),
  };
  job.generator_context = options.generator_context.value_or(job.context);
  if (method != TrainMethod::full) settle_adapters(job, options);
  job.is_ported = accelerator != nullptr && !text_named(job.framework->ports, accelerator->vendor).empty();
  read_offloads(job, options);
  return job;
}

int64_t TrainingJob::stage_layers(int64_t pp, int64_t stage) const {
  return accelplan::stage_layers(*model, pp, stage, framework->spare_layers);
}

// transformers has no backward pass for these formats.
bool keeps_format(const TrainingJob &job, Quant family) {
  return job.method != TrainMethod::full && job.framework->adapts_with_peft && family != Quant::mxfp4 &&
         family != Quant::nvfp4 && family != Quant::fp8;
}

std::optional<Quant> kept_format(const TrainingJob &job) {
  if (job.model->quantization.empty()) return std::nullopt;
  for (const Block &block : job.model->blocks) {
    for (const TensorGroup &tensor : block.tensors) {
      if (tensor.format.family && keeps_format(job, *tensor.format.family)) return tensor.format.family;
    }
  }
  return std::nullopt;
}

std::vector<std::string> offload_names(const TrainingJob &job) {
  std::vector<std::string> names;
  for (const Offload &offload : kOffloads) {
    if (job.*offload.is_on) names.emplace_back(offload.name);
  }
  return names;
}

}  // namespace accelplan
