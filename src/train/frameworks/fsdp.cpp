#include "base/json_writer.hpp"
#include "base/render.hpp"
#include "train/settings.hpp"

namespace accelplan {
namespace {

bool offloads_state(const TrainingJob &job) { return job.offloads_optimizer || job.offloads_parameters; }

// With one replica there is nothing to shard, and Accelerate takes no mesh of tp alone.
bool is_wrapped_in_fsdp(const TrainingJob &job, const TrainingLayout &layout) {
  return layout.zero >= 2 && (layout.shard > 1 || (offloads_state(job) && layout.ranks() == 1));
}

// Each setting is a key of the config, and the variable that `accelerate launch` would make of it.
class AccelerateSettings {
 public:
  explicit AccelerateSettings(SettingsWriter &out) : out_(out), job_(out.job), layout_(out.layout) {}

  void write() {
    out_.settings.file_text = as_yaml(file_.object([&] { write_config(); }).take(), {"NO", mixed_precision()});
    note_batch();
    note_layout();
    out_.note_script_duties();
  }

 private:
  bool is_sharded() const { return is_wrapped_in_fsdp(job_, layout_); }

  template <typename Value>
  void set(std::string_view key, std::string_view variable, const Value &value) {
    file_.field(key, value);
    out_.variable(variable, value);
  }

  void write_config() {
    file_.field("compute_environment", "LOCAL_MACHINE");
    file_.field("distributed_type", is_sharded() ? "FSDP" : layout_.ranks() > 1 ? "MULTI_GPU" : "NO");
    file_.field("num_machines", out_.machines).field("num_processes", layout_.ranks()).field("rdzv_backend", "static");
    write_precision();
    if (job_.compiled) {
      file_.key("dynamo_config").object([&] {
        set("dynamo_backend", "ACCELERATE_DYNAMO_BACKEND", "INDUCTOR");
        file_.field("dynamo_use_regional_compilation", true);
      });
      out_.variable("ACCELERATE_DYNAMO_USE_REGIONAL_COMPILATION", "True");
    }
    if (is_sharded()) file_.key("fsdp_config").object([&] { write_sharding(); });
    if (is_sharded() && layout_.pp == 1 && (layout_.shard != layout_.dp || layout_.dp != layout_.ranks())) {
      file_.key("parallelism_config").object([&] { write_mesh(); });
    }
  }

  std::string_view mixed_precision() const {
    return job_.precision == Precision::bf16_mixed   ? "bf16"
           : job_.precision == Precision::fp16_mixed ? "fp16"
           : job_.precision == Precision::fp8_mixed  ? "fp8"
                                                     : "no";
  }

  void write_precision() {
    set("mixed_precision", "ACCELERATE_MIXED_PRECISION", mixed_precision());
    if (job_.precision == Precision::fp8_mixed) {
      file_.key("fp8_config").object([&] { set("backend", "ACCELERATE_FP8_BACKEND", "AO"); });
      out_.note("Install torchao, for FP8.");
    }
    if (job_.gradient_dtype == GradientDtype::bfloat16 && job_.precision != Precision::bf16_pure) {
      out_.note("No setting keeps gradients in 16 bits: the script must, as by each parameter's grad_dtype.");
    }
    if (job_.precision == Precision::bf16_pure) {
      out_.note("Load the model in bfloat16, and leave mixed precision off (Trainer: no --bf16).");
    } else if (job_.method == TrainMethod::full && (!is_sharded() || job_.precision == Precision::fp32)) {
      out_.note("Load the model in float32.");
    }
  }

  void write_sharding() {
    const bool recomputes = layout_.recompute == Recompute::full;
    out_.variable("ACCELERATE_USE_FSDP", true);
    set("fsdp_version", "FSDP_VERSION", 2);
    set("fsdp_auto_wrap_policy", "FSDP_AUTO_WRAP_POLICY", "TRANSFORMER_BASED_WRAP");
    set("fsdp_reshard_after_forward", "FSDP_RESHARD_AFTER_FORWARD", layout_.zero == 3);
    set("fsdp_offload_params", "FSDP_OFFLOAD_PARAMS", offloads_state(job_));
    set("fsdp_activation_checkpointing", "FSDP_ACTIVATION_CHECKPOINTING", recomputes);
    if (recomputes && job_.offloads_activations) {
      set("fsdp_activation_checkpointing_offload", "FSDP_ACTIVATION_CHECKPOINTING_OFFLOAD", true);
    }
    // Then one rank reads the checkpoint, and not every rank all of it.
    const bool loads_once = layout_.tp == 1 && layout_.ep == 1 && layout_.pp == 1;
    set("fsdp_cpu_ram_efficient_loading", "FSDP_CPU_RAM_EFFICIENT_LOADING", loads_once);
    set("fsdp_state_dict_type", "FSDP_STATE_DICT_TYPE", "SHARDED_STATE_DICT");
  }

  void write_mesh() {
    out_.variable("ACCELERATE_USE_PARALLELISM_CONFIG", true);
    set("parallelism_config_dp_replicate_size", "PARALLELISM_CONFIG_DP_REPLICATE_SIZE",
        layout_.replicas() / layout_.shard);
    set("parallelism_config_dp_shard_size", "PARALLELISM_CONFIG_DP_SHARD_SIZE", layout_.shard / layout_.cp);
    set("parallelism_config_cp_size", "PARALLELISM_CONFIG_CP_SIZE", layout_.cp);
    set("parallelism_config_tp_size", "PARALLELISM_CONFIG_TP_SIZE", layout_.tp);
    if (layout_.cp > 1) {
      set("parallelism_config_cp_comm_strategy", "PARALLELISM_CONFIG_CP_COMM_STRATEGY", "alltoall");
    }
  }

  void note_batch() {
    out_.note(
        "Set the batch in the script (Trainer: --per_device_train_batch_size {} --gradient_accumulation_steps {}).",
        out_.examples(), layout_.micro_batches);
    if (is_sharded() && layout_.micro_batches > 1 && layout_.pp == 1 && !job_.defers_gradient_sync) {
      out_.note(
          "Reduce gradients after every micro-batch, or they are kept whole (Trainer: --accelerator_config '{}').",
          R"({"gradient_accumulation_kwargs": {"sync_each_batch": true}})");
    }
    if (layout_.recompute == Recompute::full && !is_sharded()) {
      out_.note("Recompute every layer (Trainer: --gradient_checkpointing).");
    }
    if (job_.offloads_activations && !(is_sharded() && layout_.recompute == Recompute::full)) {
      out_.note("Run the forward pass under torch.autograd.graph.save_on_cpu(pin_memory=True).");
    }
  }

  void note_layout() {
    if (layout_.zero == 1) out_.note("Shard the optimizer over {} ranks with ZeroRedundancyOptimizer.", layout_.shard);
    if (offloads_state(job_) && !is_sharded())
      out_.note("Keep the optimizer on the host with torchao's CPUOffloadOptimizer.");
    if (is_sharded() && job_.offloads_optimizer != job_.offloads_parameters) {
      out_.note("FSDP offloads parameters, gradients and the optimizer together.");
    }
    if (layout_.tp > 1) {
      out_.note("Load the model with DistributedConfig(tp_size={}{}).", layout_.tp,
                layout_.sequence_parallel ? ", enable_sequence_parallel=True" : "");
    }
    if (layout_.cp > 1) {
      out_.note("Use sdpa attention, and run each step under accelerator.maybe_context_parallel(), as Trainer does.");
    }
    if (layout_.ep > 1)
      out_.note("Shard each layer's experts over {} ranks in the script, as torchtitan does.", layout_.ep);
    if (layout_.pp > 1) {
      out_.note(
          "Accelerate has no pipeline. As torchtitan does, make the mesh (pp {}, dp_replicate {}, dp_shard {}, "
          "cp {}, tp {}) in the script, and run stages of {} layers with torch.distributed.pipelining's 1F1B.",
          layout_.pp, layout_.zero < 2 ? layout_.dp : layout_.replicas() / layout_.shard,
          layout_.zero < 2 ? 1 : layout_.shard / layout_.cp, layout_.cp, layout_.tp, out_.stage_layers());
    }
  }

  SettingsWriter &out_;
  const TrainingJob &job_;
  const TrainingLayout &layout_;
  JsonWriter file_;
};

// Accelerate's ring attention is causal over the whole sequence, and takes no other mask.
bool attends_to_whole_context(const TrainingJob &job) {
  const auto is_whole = [&](const Cache &cache) {
    return cache.kind == CacheKind::full || (cache.kind == CacheKind::sliding && cache.window >= job.context);
  };
  return job.model->generates && job.model->towers.empty() &&
         std::ranges::all_of(job.model->blocks,
                             [&](const Block &block) { return std::ranges::all_of(block.caches, is_whole); });
}

struct Fsdp final : Framework {
  void write_settings(SettingsWriter &out) const override { AccelerateSettings(out).write(); }

  std::string title_for(const TrainingJob &job, const TrainingLayout &layout) const override {
    return is_wrapped_in_fsdp(job, layout) ? title : layout.dp > 1 ? "DDP" : "PyTorch";
  }

  bool suits(const TrainingJob &job, TrainingAxis axis) const override {
    return axis != TrainingAxis::cp || attends_to_whole_context(job);
  }

  bool combines_axes(const TrainingJob &job, const TrainingLayout &layout, std::string *why) const override {
    if (!Framework::combines_axes(job, layout, why)) return false;
    return !job.offloads_parameters || layout.zero < 2 || is_wrapped_in_fsdp(job, layout) ||
           refuse_mesh(why, "with tp or pp, FSDP offloads parameters only when it shards them too");
  }

  // Stage 2 shards the weights too, and keeps them gathered between the passes.
  bool shards_weights(const TrainingJob &job, const TrainingLayout &layout) const override {
    return is_wrapped_in_fsdp(job, layout);
  }

  // A pipeline's are counted with its stage.
  bool keeps_gradients_whole(const TrainingJob &job, const TrainingLayout &layout) const override {
    return job.defers_gradient_sync && is_wrapped_in_fsdp(job, layout) && layout.micro_batches > 1 && layout.pp == 1;
  }

  // DistributedDataParallel's buckets are a second copy of every gradient.
  int64_t bucket_elements(const TrainingLayout &layout, int64_t trained) const override {
    return layout.replicas() > 1 && layout.zero < 2 ? trained : 0;
  }
};

}  // namespace

Releases read_fsdp() { return read_releases<Fsdp>("frameworks", "fsdp"); }

}  // namespace accelplan
