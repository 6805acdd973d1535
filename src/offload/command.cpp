#include "offload/command.hpp"

#include "base/text.hpp"
#include "model/gguf/ollama.hpp"

namespace accelplan {
namespace {

int64_t layers_argument(const LayerSplit &offload) {
  return offload.gpu_layers() == offload.slots ? std::max(kAllLayers, offload.slots) : offload.gpu_layers();
}

std::vector<std::string> server_arguments(const Plan &plan, const OffloadJob &job) {
  const LayerSplit &offload = *plan.offload;
  const Options &options = job.options;
  std::vector<std::string> words;
  const auto add = [&](std::string_view setting, const auto &value) {
    job.engine.dialect.write(words, setting, format("{}", value));
  };
  if (!job.model.projector.empty()) add("projector", job.model.projector);
  // From the Hub it would fetch one by itself.
  if (job.model.towers.empty() && !plan.request.model->towers.empty()) add("no-projector", true);
  if (!job.model.generates) add("embeddings", true);
  add("context", job.pool_tokens(plan.context));
  add("max-seqs", job.sequences);
  if (job.is_unified()) add("unified", true);
  offload.device_slots.empty() ? add("devices", "none") : add("gpu-layers", layers_argument(offload));
  if (offload.device_slots.size() > 1 && offload.gpu_layers() > 0) add("tensor-split", join(offload.device_slots, ","));
  if (offload.cpu_moe > 0) add("cpu-moe", offload.cpu_moe);
  if (!offload.host_tensors.empty()) add("host-tensors", join(split(offload.host_tensors, ','), "=CPU,") + "=CPU");
  if (job.key_type.name != "F16") add("kv-dtype", to_lower(job.key_type.name));
  if (job.value_type.name != "F16") add("kv-value-dtype", to_lower(job.value_type.name));
  if (options.flash_attention || job.value_type.is_quantized())
    add("flash-attention", job.has_flash_attention ? "on" : "off");
  if (job.batch > job.engine.logical_batch) add("logical-batch", job.batch);
  if (job.batch != job.engine.batched_tokens) add("max-batched-tokens", job.batch);
  if (options.swa_full == true) add("swa-full", true);
  if (options.rope_factor.value_or(1) != 1) {
    add("rope-kind", "yarn");
    add("rope-factor", *options.rope_factor);
    add("unscaled-context", *job.model.unscaled_context);
  }
  return words;
}

// As a Modelfile's FROM takes it.
std::string ollama_source(const Model &model) {
  if (model.name.starts_with(kOllamaScheme) && !model.source.empty()) return model.name.substr(kOllamaScheme.size());
  return model.source.empty() || model.source.starts_with('/') ? model.source : "hf.co/" + model.source;
}

}  // namespace

JobSettings server_settings(const Plan &plan, const OffloadJob &job) {
  return {.arguments = server_arguments(plan, job),
          .model = job.model.source,
          .checkpoint_format =
              job.model.source.empty() && plan.offload->model != plan.request.model ? job.model.quantization : "",
          .host = job.options.host.value_or(kLoopback)};
}

OllamaSettings ollama_settings(const Plan &plan, const OffloadJob &job) {
  const LayerSplit &offload = *plan.offload;
  OllamaSettings ollama{ollama_source(job.model)};
  ollama.env = {{"OLLAMA_NUM_PARALLEL", format("{}", job.concurrency)},
                {"OLLAMA_FLASH_ATTENTION", job.has_flash_attention ? "1" : "0"},
                {"OLLAMA_KV_CACHE_TYPE", to_lower(job.key_type.name)}};
  if (offload.device_slots.size() > 1) ollama.env.emplace_back("OLLAMA_SCHED_SPREAD", "1");
  ollama.parameters = {{"num_ctx", format("{}", plan.context)}, {"num_batch", format("{}", job.batch)}};
  // A count of layers would stop llama.cpp's own fitting, which can divide them as Ollama cannot.
  if (offload.cpu_moe > 0 || !offload.host_tensors.empty() || offload.device_slots.size() > 1) {
    ollama.unmatched.emplace_back("the placement, which it chooses itself");
  } else {
    ollama.parameters.emplace_back("num_gpu", format("{}", layers_argument(offload)));
  }
  if (&job.key_type != &job.value_type) ollama.unmatched.emplace_back("kv-value-dtype");
  if (job.is_unified()) ollama.unmatched.emplace_back("max-seqs");
  if (job.options.swa_full == true) ollama.unmatched.emplace_back("swa-full");
  if (job.options.rope_factor.value_or(1) != 1) ollama.unmatched.emplace_back("rope-factor");
  if (!job.model.projector.empty() && ollama.from == job.model.source) ollama.projector = job.model.projector;
  return ollama;
}

}  // namespace accelplan
