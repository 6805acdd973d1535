#include "base/text.hpp"
#include "base/units.hpp"
#include "import/logs/replay.hpp"

namespace accelplan {
namespace {

class StartExplainer {
 public:
  explicit StartExplainer(const CheckedJob &job) : job_(job), seen_(*job.observed) {}

  std::string explain() const {
    const std::string engine = job_.command.parser->title + (seen_.version.empty() ? "" : " " + seen_.version);
    if (seen_.outcome.empty()) return format("the log ends before {} has started or failed", engine);
    if (seen_.has_started()) {
      return engine + " started" + size(", with a KV cache of {}", Figure::kv_cache) +
             count(" ({} tokens)", Figure::kv_tokens);
    }
    return format("{} did not start: {}", engine, cause());
  }

 private:
  // Empty when the log lacks the figure.
  std::string size(const char *pattern, Figure figure) const {
    const auto bytes = seen_.logged.of(figure);
    return bytes ? format(fmt::runtime(pattern), format_gib(std::abs(*bytes))) : "";
  }
  std::string count(const char *pattern, Figure figure) const {
    const auto tokens = seen_.logged.of(figure);
    return tokens ? format(fmt::runtime(pattern), format_count(*tokens)) : "";
  }

  std::string weights() const {
    return size(seen_.has_draft ? ". The weights, with the draft model's, took {}" : ". The weights took {}",
                Figure::weights);
  }

  std::string share() const {
    const auto utilization = job_.command.options.utilization;
    return utilization ? format("its share of the device (a utilization of {})", *utilization)
                       : "its share of the device";
  }

  std::string encoder() const {
    if (!seen_.logged.of(Figure::encoder_tokens)) return {};
    return format(". Profiling ran the encoder on the largest {}", seen_.encoder_item) +
           count(", for {} tokens", Figure::encoder_tokens);
  }

  std::string cause() const {
    const std::string &outcome = seen_.outcome;
    const int64_t tp = job_.command.options.tp.value_or(1);
    if (outcome == "oom_loading") {
      const auto planned = seen_.planned.of(Figure::weights);
      return "it ran out of memory while it loaded the weights" +
             (planned ? format(", which take {} on each device", format_gib(*planned)) : "") +
             size(". The device has {}", Figure::total);
    }
    if (job_.command.llama && outcome == "no_kv_memory") return "it ran out of memory for the KV cache" + weights();
    if (job_.command.llama && outcome == "oom_after_kv") {
      return "it ran out of memory for its compute buffers" + size(", after a KV cache of {}", Figure::kv_cache) +
             weights();
    }
    if (outcome == "no_kv_memory") {
      return format("no memory was left for the KV cache. The weights and the engine's working memory overran {}",
                    share()) +
             size(" by {}", Figure::kv_cache) + weights() + encoder();
    }
    if (outcome == "kv_too_small") {
      return "the KV cache is too small for one request of the full context" +
             size(", which needs {}", Figure::needed) + size(". It has {}", Figure::kv_cache) +
             count(", enough for {} tokens", Figure::longest_context) + weights();
    }
    if (outcome == "too_few_states")
      return "the cache holds fewer recurrent states than the batch has sequences" + weights();
    if (outcome == "oom_after_kv") {
      return "it ran out of memory in warm-up or while it captured CUDA graphs, after it had allocated the KV cache" +
             size(" of {}", Figure::kv_cache) + size(". The graphs need about {}", Figure::graphs) +
             format(". Too little memory lies outside {}", share());
    }
    if (outcome == "memory_in_use") {
      return format("less memory was free than {}", share()) + size(": {}", Figure::free) +
             size(" of {}", Figure::total) + ". Stop the other processes on it, or lower the utilization";
    }
    if (outcome == "heads_not_divisible") return format("tp {} does not divide the model's attention heads", tp);
    if (outcome == "vocab_not_divisible")
      return format("tp {} does not divide the model's vocabulary or another of its sizes", tp);
    if (outcome == "quant_not_divisible") return format("tp {} cuts through the quantization's blocks", tp);
    if (outcome == "context_too_long")
      return "the context is longer than the model's own" + count(" {}", Figure::longest_context);
    return "its error is not one of memory or of the mesh, so read the log from this line on";
  }

  const CheckedJob &job_;
  const ObservedStart &seen_;
};

}  // namespace

std::string explain_start(const CheckedJob &job) { return StartExplainer(job).explain(); }

}  // namespace accelplan
