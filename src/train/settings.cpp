#include "train/settings.hpp"

#include "train/adapters.hpp"

namespace accelplan {
namespace {

void note_port(SettingsWriter &out, std::string_view port, const Accelerator &card) {
  const TrainingLayout &layout = out.layout;
  out.note(
      "On {} this is {}, which has settings of its own. Set tp {}, pp {}, cp {} and ep {}, ZeRO stage {}, sequence "
      "parallelism {}, recomputation {}, a micro-batch of {} and a global batch of {}.",
      card.id, port, layout.tp, layout.pp, layout.cp, layout.ep, layout.zero, layout.sequence_parallel ? "on" : "off",
      name_of(layout.recompute), layout.micro_batch, layout.global_batch());
  if (layout.pp > 1) out.note("Give the pipeline stages {} layers each.", out.stage_layers());
  for (const Block &block : out.job.model->blocks) {
    if (block.kv_heads == 0 || block.kv_heads >= layout.tp) continue;
    return out.note("Replicate each of the {} KV heads {} times.", block.kv_heads, layout.tp / block.kv_heads);
  }
}

void note_adapters(SettingsWriter &out) {
  const TrainingJob &job = out.job;
  const bool has_routed = has_experts(*job.model);
  // peft's all-linear covers the experts, and so do their names.
  const bool is_all = job.lora_targets.empty() && (job.adapts_experts || !has_routed);
  out.note("Add adapters with peft.LoraConfig(r={}, target_modules={}{}).", job.lora_rank,
           is_all ? "\"all-linear\"" : format("[\"{}\"]", join(adapted_names(job), "\", \"")),
           !is_all && has_routed && job.adapts_experts
               ? ", target_parameters=[\"experts.gate_up_proj\", \"experts.down_proj\"]"
               : "");
  if (has_routed && !job.adapts_experts) out.note("Keep the adapters off the routed experts.");
  if (job.base_dtype == BaseDtype::int8) out.note("Load the model with BitsAndBytesConfig(load_in_8bit=True).");
  if (job.quantizes_experts && has_routed) {
    out.note("Quantize the experts as they load (axolotl: quantize_moe_experts).");
  }
  if (job.upcasts) {
    out.note("Call peft.prepare_model_for_kbit_training().");
  } else if (!job.has_wide_base()) {
    out.note("Set the base model's dtype to 16 bits (TRL: --dtype {}).",
             job.precision == Precision::fp16_mixed ? "float16" : "bfloat16");
  }
}

// What is trained, and for what, under any framework.
void note_objective(SettingsWriter &out) {
  const TrainingJob &job = out.job;
  if (job.freezes_encoders && job.method == TrainMethod::full && !job.model->towers.empty()) {
    out.note("Freeze the encoders and their projectors.");
  }
  if (job.objective == Objective::dpo) out.note("The script's batches count pairs, of two sequences each.");
  if (job.objective == Objective::dpo && job.method == TrainMethod::full && !job.has_reference) {
    out.note("Score the pairs with the reference model beforehand (TRL: --precompute_ref_log_probs).");
  }
  if (job.generator_share > 0) {
    out.note("Colocate vLLM (TRL: --use_vllm --vllm_gpu_memory_utilization {} --vllm_max_model_length {}{}{}).",
             job.generator_share, job.generator_context,
             job.generator_tp > 1 ? format(" --vllm_tensor_parallel_size {}", job.generator_tp) : "",
             job.generator_sleeps ? " --vllm_enable_sleep_mode" : "");
  }
}

}  // namespace

std::string SettingsWriter::stage_layers() const {
  std::vector<int64_t> counts(std::ssize(job.model->layers) % layout.pp == 0 ? 1 : static_cast<size_t>(layout.pp));
  int64_t stage = 0;
  for (int64_t &count : counts) count = job.stage_layers(layout.pp, stage++);
  return join(counts, ", ");
}

void SettingsWriter::note_script_duties() {
  note("Keep each sequence to {} tokens.", job.context);
  if (job.method != TrainMethod::full) note_adapters(*this);
  if (kept_format(job)) {
    note("Load the checkpoint as it is: it is quantized already.");
  } else if (!job.model->quantization.empty()) {
    note("Expand the checkpoint to 16 bits first: {} weights cannot be trained this way.",
         quote(job.model->quantization));
  }
  if (job.method == TrainMethod::qlora && !kept_format(job)) {
    const std::string_view dtype = job.precision == Precision::fp16_mixed ? "float16"
                                   : job.precision == Precision::fp32     ? "float32"
                                                                          : "bfloat16";
    note(
        "Load the model with BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type=\"nf4\", "
        "bnb_4bit_use_double_quant=True, bnb_4bit_compute_dtype=\"{}\"{}).",
        dtype, layout.zero < 2 ? "" : format(", bnb_4bit_quant_storage=\"{}\"", dtype));
  }
  if (job.optimizer == Optimizer::adamw_8bit) {
    note("Use an 8-bit AdamW, such as torchao's (Trainer: --optim adamw_torch_8bit).");
  }
  if (job.optimizer == Optimizer::sgd) note("Use SGD, with or without momentum.");
  if (layout.recompute == Recompute::attention) note("Recompute attention alone, as flash attention does.");
  if (layout.recompute == Recompute::selective) {
    note(
        "Checkpoint each layer with torch.utils.checkpoint.create_selective_checkpoint_contexts, keeping attention "
        "and every second matrix product.");
  }
  if (job.fused_loss || job.chunked_loss) {
    note("{} (Trainer: --use_liger_kernel).",
         job.fused_loss ? "Fuse the loss with the head" : "Compute the loss in chunks");
  }
}

JobSettings framework_settings(const TrainingJob &job, const TrainingLayout &layout, int64_t machines,
                               const Accelerator *accelerator) {
  const Framework &profile = *job.framework;
  const std::string_view vendor = accelerator != nullptr ? accelerator->vendor : std::string_view();
  SettingsWriter out{job, layout, machines, accelerator};
  if (job.rope_factor != 1) out.note("Scale the positions with YaRN, by a factor of {}.", job.rope_factor);
  note_objective(out);
  if (job.expands_segments) out.variable("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True");
  if (const auto port = text_named(profile.ports, vendor); accelerator != nullptr && !port.empty()) {
    note_port(out, port, *accelerator);
    return std::move(out.settings);
  }
  if (const auto fork = text_named(profile.forks, vendor); !fork.empty()) {
    out.note("Use {}, which may lack the newer of these settings.", fork);
  }
  out.settings.file_name = profile.file_name;
  profile.write_settings(out);
  return std::move(out.settings);
}

}  // namespace accelplan
