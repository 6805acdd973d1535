// From what a trainer's keys state to the options of a plan.
#include "import/trainers/options.hpp"

#include <set>

#include "base/checked.hpp"
#include "base/text.hpp"
#include "import/trainers/facts.hpp"
#include "plan/request.hpp"

namespace accelplan {
namespace {

// Facts that are options as they stand.
constexpr std::string_view kOptionFacts[] = {"objective",  "optimizer", "unfused-optimizer", "chunked-loss",
                                             "fused-loss", "compile",   "freeze-encoders",   "expandable-segments"};
// Nothing limits a GRPO prompt unless a key does.
constexpr int64_t kAssumedPrompt = 512;

class TrainerReader {
 public:
  TrainerReader(const TrainerJob &job, const TrainerContext &context)
      : job_(job),
        context_(context),
        facts_(job),
        uses_deepspeed_(facts_.holds("deepspeed") || !job.table->prefix.empty()),
        uses_fsdp_(facts_.holds("fsdp")),
        adapts_(facts_.holds("adapts")) {}

  TrainerReading read() {
    reading_.model = facts_.text("model");
    reading_.unread = facts_.unread;
    reading_.unknown = facts_.unknown;
    if (!job_.script.empty()) reading_.unread.push_back(job_.script);
    if (!job_.table->is_trainer()) reading_.unread.emplace_back("what the training script sets");
    for (const std::string_view name : kOptionFacts) pass_on(name, name);
    // Someone's own script may use transformers' loss.
    if (!job_.script.empty()) options_.fused_loss = options_.chunked_loss = false;
    if (!options_.objective && (facts_.holds("fuses-sft-loss") || facts_.holds("has-cut-loss"))) {
      options_.fused_loss = true;
    }
    if (facts_.holds("recomputes") || (uses_fsdp_ && facts_.holds("fsdp-recomputes"))) {
      options_.recompute = Recompute::full;
    } else if (job_.table->is_trainer()) {
      options_.recompute = Recompute::none;
    }
    read_method();
    read_precision();
    read_context();
    read_objective();
    read_mesh();
    read_sharding();
    read_batch();
    return std::move(reading_);
  }

 private:
  // The option's own check then speaks of the key's line.
  void pass_on(std::string_view fact, std::string_view option, std::optional<int64_t> count = {}) {
    if (facts_.text(fact).empty()) return;
    try {
      set_option(options_, option, count ? format("{}", *count) : std::string(facts_.text(fact)));
    } catch (const Error &error) {
      const TrainerSetting *source = facts_.source(fact);
      if (source == nullptr || error.status() == Status::no_memory) throw;
      fail_at(source->location(), Status::parse, "bad_value", "{}: {}", source->key, error.detail());
    }
  }
  void pass_count(std::string_view fact, std::string_view option) { pass_on(fact, option, facts_.count(fact)); }

  void read_method() {
    const auto bits = facts_.count("bits");
    if (bits && !adapts_)
      facts_.fail_contradiction("bits", "adapts", "quantized weights can only be trained through adapters");
    options_.train = !adapts_ ? TrainMethod::full : bits == 4 ? TrainMethod::qlora : TrainMethod::lora;
    if (facts_.holds("quantizes-experts")) {
      if (!bits) facts_.fail_contradiction("quantizes-experts", "bits", "it needs a base of 4 or 8 bits");
      options_.quantize_experts = true;
    }
    if (!adapts_) return;
    options_.freeze_encoders.reset();
    if (bits == 8) options_.base_dtype = BaseDtype::int8;
    pass_count("rank", "lora-rank");
    if (!options_.lora_rank)
      reading_.unread.push_back(format("the rank, since {} is not set", job_.table->key_for("rank")));
    // The trainers that list a model's linear modules themselves find no fused experts among them.
    const bool is_all = facts_.holds("linear-modules");
    const std::string_view targets = facts_.text("targets");
    const bool is_pattern = !is_all && !has_only_alphanumerics_and("_-., ", targets);
    options_.lora_targets = is_all || is_pattern ? "all-linear" : targets.empty() ? "q_proj,v_proj" : targets;
    if (is_pattern) reading_.unread.push_back(facts_.source("targets")->key);
    if (is_all || is_pattern || facts_.holds("adapts-experts")) options_.lora_experts = facts_.holds("adapts-experts");
  }

  // "bf16", "fp16", "auto" for the card's own, or empty.
  std::string_view mixing() const {
    for (const auto &[brain, half] : {std::pair("bf16", "deepspeed-fp16"), std::pair("deepspeed-bf16", "fp16"),
                                      std::pair("deepspeed-bf16", "deepspeed-fp16")}) {
      if (facts_.holds(brain) && facts_.holds(half))
        facts_.fail_contradiction(half, brain, "a job has one 16-bit format");
    }
    if (facts_.holds("fp16") || facts_.holds("deepspeed-fp16")) return "fp16";
    if (facts_.holds("bf16") || facts_.holds("deepspeed-bf16")) return "bf16";
    return facts_.text("mixes").empty() ? facts_.text("launcher-mixes") : facts_.text("mixes");
  }

  void read_precision() {
    const std::string_view mixes = mixing();
    const bool is_trainer = job_.table->is_trainer(), loads_wide = facts_.text("loads") == "float32";
    // Accelerate's FSDP widens the weights that it trains, and DeepSpeed keeps wide masters.
    const bool wrapper_widens =
        uses_deepspeed_ || (uses_fsdp_ && !(facts_.holds("fsdp-keeps-16-bits") && facts_.count("fsdp-version") == 2));
    const bool widens =
        !is_trainer || adapts_ || loads_wide || facts_.holds("widens") || (wrapper_widens && !mixes.empty());
    if (facts_.holds("fp8")) {
      options_.precision = Precision::fp8_mixed;
    } else if (mixes == "fp16") {
      options_.precision = Precision::fp16_mixed;
    } else if (facts_.holds("pure") || !widens) {
      options_.precision = Precision::bf16_pure;
    } else if (mixes == "bf16") {
      options_.precision = Precision::bf16_mixed;
    } else if (mixes.empty() && is_trainer) {
      options_.precision = adapts_ && !loads_wide ? Precision::bf16_mixed : Precision::fp32;
    }
    if (options_.precision != Precision::bf16_pure) pass_on("gradient-dtype", "gradient-dtype");
    // DeepSpeed rounds the whole model.
    const bool has_frozen = adapts_ || options_.objective.has_value();
    if (!loads_wide || !has_frozen || uses_deepspeed_ || options_.precision == Precision::fp32) return;
    if (options_.base_dtype) {
      options_.upcast = true;
    } else {
      options_.base_dtype = BaseDtype::float32;
    }
  }

  void read_context() {
    if (options_.objective == Objective::grpo) {
      const auto prompt = facts_.count("prompt"), limit = facts_.count("vllm-length");
      const int64_t completion = facts_.count("completion").value_or(0);
      options_.context = prompt ? std::min(*prompt + completion, limit.value_or(kLongestContext))
                                : limit.value_or(kAssumedPrompt + completion);
      if (!prompt && !limit) reading_.unread.push_back(format("prompts of over {} tokens", kAssumedPrompt));
      return;
    }
    reading_.length = facts_.count("length");
    pass_count("length", "context");
    if (facts_.holds("packs-pairs")) pass_count("packed-length", "context");
    if (options_.context || !facts_.holds("takes-whole-context")) return;
    // The model's own limit is then the trainer's, and few data sets come near it.
    reading_.unread.push_back(format("the longest example, since {} is not set", job_.table->key_for("length")));
  }

  void read_objective() {
    if (options_.objective == Objective::dpo && facts_.holds("no-reference")) options_.reference_model = false;
    if (options_.objective != Objective::grpo) return;
    options_.reference_model = !adapts_ && facts_.real("beta").value_or(0) != 0;
    if (!facts_.holds("vllm")) reading_.unread.emplace_back("generation without vLLM");
    if (!facts_.holds("vllm") || !facts_.holds("colocates")) return;
    pass_on("share", "generator-share");
    pass_count("vllm-tp", "generator-tp");
    if (context_.model != nullptr) options_.generator_context = context_.model->max_context;
    pass_count("vllm-length", "generator-context");
    if (facts_.holds("sleeps")) options_.generator_sleeps = true;
  }

  // DeepSpeed's HOST:0,1@HOST:2,3 replaces the visible devices. False unless each host has as many.
  bool read_included() {
    const std::vector<std::string_view> hosts = split(facts_.text("included"), '@');
    std::set<std::string_view> names;
    for (const std::string_view host : hosts) {
      const std::vector<std::string_view> parts = split(host, ':');
      if (parts.size() != 2 || !names.insert(parts[0]).second) return false;
      if (std::ranges::count(host, ',') != std::ranges::count(hosts[0], ',')) return false;
      if (!std::ranges::all_of(split(parts[1], ','), [](auto id) { return parse_integer(id) >= 0; })) return false;
    }
    reading_.visible = split(hosts[0], ':')[1];
    reading_.machines = std::ssize(hosts);
    return true;
  }

  void count_processes() {
    reading_.visible = facts_.text("visible");
    reading_.machines = facts_.count("machines") ? facts_.count("machines") : job_.machines;
    if (const TrainerSetting *included = facts_.source("included"); included != nullptr && !read_included())
      reading_.unread.push_back(included->key);
    std::optional<int64_t> each = facts_.count("per-machine");
    if (!each &&
        (job_.start == TrainerStart::python || (job_.start == TrainerStart::own_program && facts_.holds("alone"))))
      each = 1;
    if (!each && !reading_.visible.empty()) each = std::ranges::count(reading_.visible, ',') + 1;
    if (!each) each = job_.devices;
    reading_.processes = facts_.count("processes") ? facts_.count("processes") : facts_.count("launched");
    if (!reading_.processes && each) reading_.processes = checked_mul(*each, reading_.machines.value_or(1));
    if (reading_.processes.value_or(0) % reading_.machines.value_or(1) != 0) {
      facts_.fail_contradiction("launched", "machines", "each machine must run the same number of processes");
    }
  }

  void read_mesh() {
    count_processes();
    const int64_t tp = std::max<int64_t>(1, facts_.count("tp", 0).value_or(1));
    const int64_t cp = checked_mul(facts_.count("cp").value_or(1), facts_.count("ulysses").value_or(1));
    // Our FSDP has only the ring.
    if (facts_.count("ulysses") > 1 && !uses_deepspeed_) reading_.unread.push_back(facts_.source("ulysses")->key);
    options_.tp = tp;
    options_.cp = uses_deepspeed_ || uses_fsdp_ ? cp : 1;
    if (facts_.count("cp") > 1 && options_.cp == 1) reading_.unread.push_back(facts_.source("cp")->key);
    const int64_t split = checked_mul(tp, *options_.cp);
    std::optional<int64_t> ranks = reading_.processes;
    if (const auto shards = facts_.count("shards")) {
      const int64_t meshed = checked_mul(split, *shards, facts_.count("replicas").value_or(1));
      if (ranks.value_or(meshed) != meshed) {
        facts_.fail_contradiction("shards", "launched",
                                  format("the mesh has {} ranks, and {} are started", meshed, *ranks));
      }
      ranks = meshed;
    }
    const auto total = facts_.count("deepspeed-total"), batch = facts_.count("deepspeed-batch");
    if (const auto steps = facts_.count("deepspeed-accumulation"); !ranks && total && batch && steps) {
      ranks = checked_mul(split, std::max<int64_t>(1, *total / checked_mul(*batch, *steps)));
    }
    if (!ranks) ranks = context_.ranks;
    if (!ranks) return;
    if (*ranks % split != 0) {
      facts_.fail_contradiction(tp > 1                   ? "tp"
                                : facts_.count("cp") > 1 ? "cp"
                                                         : "ulysses",
                                "launched",
                                format("tp {} x cp {} does not divide the {} ranks", tp, *options_.cp, *ranks));
    }
    options_.dp = *ranks / split;
  }

  void read_sharding() {
    if (uses_deepspeed_ && uses_fsdp_)
      facts_.fail_contradiction("fsdp", "deepspeed", "a job runs under FSDP or DeepSpeed, not both");
    options_.engine = uses_deepspeed_ ? "deepspeed" : "fsdp";
    options_.zero = 0;
    if (uses_deepspeed_) {
      // Accelerate's own default is 2.
      const bool has_file = job_.find("deepspeed") != nullptr || job_.find("deepspeed_config_file") != nullptr;
      options_.zero = has_file || !job_.table->prefix.empty() ? 0 : 2;
      pass_on("stage", "zero", facts_.count("stage", 0));
      // DeepSpeed passes over the offloading that a stage lacks.
      if (facts_.holds("offloads-optimizer") && options_.zero > 0) options_.offload.emplace_back("optimizer");
      if (facts_.holds("offloads-parameters") && options_.zero == 3) options_.offload.emplace_back("parameters");
    } else if (uses_fsdp_) {
      options_.zero = facts_.count("fsdp-stage", 0).value_or(3);
      if (facts_.holds("fsdp-offloads") && options_.zero > 0) options_.offload = {"optimizer", "parameters"};
      const int64_t machines = reading_.machines.value_or(reading_.processes ? 1 : context_.machines);
      const int64_t replicas = facts_.holds("hybrid") ? machines : facts_.count("replicas").value_or(1);
      if (replicas > 1 && options_.dp && options_.zero > 0)
        options_.shard = std::max<int64_t>(1, *options_.dp / replicas) * *options_.cp;
      if (options_.shard == 1) options_.zero = 0;
      if (job_.table->is_trainer() && !facts_.holds("syncs-each-batch")) options_.defer_gradient_sync = true;
      if (adapts_ && facts_.count("fsdp-version") == 1)
        reading_.unread.emplace_back("what FSDP1 keeps beside adapters");
    }
    if (facts_.holds("offloads-activations")) options_.offload.emplace_back("activations");
  }

  // DeepSpeed's file may state it too, and Trainer refuses one that differs from its own.
  std::optional<int64_t> agreed(std::string_view fact, std::string_view deepspeeds) const {
    const auto own = facts_.count(fact), theirs = facts_.count(deepspeeds);
    if (own && theirs && own != theirs) {
      facts_.fail_contradiction(deepspeeds, fact,
                                format("the trainer has {}; make them the same, or write \"auto\"", *own));
    }
    return own ? own : theirs;
  }

  void read_batch() {
    const auto batch = agreed("batch", "deepspeed-batch");
    auto steps = agreed("accumulation", "deepspeed-accumulation");
    const auto total = facts_.count("deepspeed-total");
    const auto dp = options_.dp;
    if (!batch) {
      options_.global_batch = total;
      return;
    }
    if (const auto whole = facts_.count("replica-batch"); whole && !steps)
      steps = std::max<int64_t>(1, *whole / *batch);
    if (!steps && dp && total) steps = std::max<int64_t>(1, *total / checked_mul(*batch, *dp));
    if (!steps && dp) steps = ceil_div(facts_.count("accumulates-to").value_or(1), checked_mul(*batch, *dp));
    const int64_t sequences = options_.objective == Objective::dpo && !facts_.holds("packs-pairs") ? 2 : 1;
    pass_on(facts_.count("batch") ? "batch" : "deepspeed-batch", "micro-batch", sequences * *batch);
    reading_.batch = batch;
    reading_.accumulation = steps;
    if (!dp) return;
    const int64_t examples = checked_mul(*batch, *steps, *dp);
    if (total.value_or(examples) != examples) {
      facts_.fail_contradiction(
          "deepspeed-total", facts_.count("deepspeed-batch") ? "deepspeed-batch" : "batch",
          format("a batch of {} x {} accumulated x {} replicas is {}", *batch, *steps, *dp, examples));
    }
    set_option(options_, "global-batch", format("{}", checked_mul(sequences, examples)));
  }

  const TrainerJob &job_;
  const TrainerContext &context_;
  TrainerFacts facts_;
  bool uses_deepspeed_, uses_fsdp_, adapts_;
  TrainerReading reading_;
  Options &options_ = reading_.options;
};

}  // namespace

TrainerReading read_trainer_job(const TrainerJob &job, const TrainerContext &context) {
  return TrainerReader(job, context).read();
}

}  // namespace accelplan
