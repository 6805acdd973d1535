#include <cmath>

#include "screens/screens.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

std::string stage_words(const Json &training) {
  const int64_t zero = training["zero"].integer();
  return zero == 0 ? "no sharding" : format("ZeRO {} over {}", zero, counted(training["shard"].integer(), "rank"));
}

void print_step(const Json &plan) {
  const Json speed = plan["speed"], training = plan["training"], error = speed["step_median_error"];
  std::string text =
      format("Estimated {} a step, {} tokens/s, {:.0f}% of peak FLOPs ({}).", format_seconds(speed["step_s"].real()),
             format_count(std::llround(speed["total_tokens_per_s"].real())), 100 * speed["mfu"].real(),
             error ? format("median error {:.0f}%", 100 * error.real()) : "unchecked for such a run");
  if (training["days"]) {
    text += format(" {} tokens take {}", format_count(std::stoll(plan["options"]["tokens"].text())),
                   format_seconds(training["days"].real() * kSecondsInADay));
    text += training["usd"] ? format(" and ${}.", format_count(std::llround(std::ceil(training["usd"].real())))) : ".";
  }
  print_wrapped("  ", text);
}

}  // namespace

void print_training(const Json &plan) {
  const Json training = plan["training"], options = plan["options"];
  const std::string method = training["method"].text();
  std::string text = method == "full"
                         ? "Full training"
                         : format("{} of rank {}", method == "lora" ? "LoRA" : "QLoRA", options["lora-rank"].text());
  if (const std::string objective = training["objective"].text(); objective != "sft") {
    text += objective == "dpo" ? " for DPO" : " for GRPO";
  }
  text += format(" in {}, {}", options["precision"].text(), stage_words(training));
  if (!plan["model"]["layers"]) {
    print_wrapped("  ", text + ". Model state only: a size says nothing of activations.");
    return;
  }
  text += format(", recompute {}. Batch {} = dp {} x micro-batch {} x {} accumulated, at context {}.",
                 training["recompute"].text(), format_count(training["global_batch"].integer()),
                 plan["parallel"]["dp"].integer(), training["micro_batch"].integer(),
                 training["micro_batches"].integer(), format_count(training["context"].integer()));
  if (const int64_t host = training["host_bytes"].integer(); host > 0) {
    const Json total = training["host_total_bytes"];
    text += format(" Each host keeps {}{}.", format_gib(host), total ? " of its " + format_gib(total.integer()) : "");
  }
  print_wrapped("  ", text);
  if (plan["fits"].boolean()) {
    print_wrapped(
        "  ", format("A step needs {}. With PyTorch's cache a device holds about {}, or {} with expandable segments.",
                     format_gib(training["needed_bytes"].integer()), format_gib(training["reserved_bytes"].integer()),
                     format_gib(training["expandable_bytes"].integer())));
  }
  if (plan["speed"]) print_step(plan);
}

void print_framework_settings(const Json &plan) {
  const Json settings = plan["training"]["settings"];
  print("\n");
  const std::vector<Json> notes = settings["notes"].items();
  if (!notes.empty()) print("{}\n", styled(Style::bold, "Left to your script:"));
  for (const Json &note : notes) print_wrapped("  - ", note.shown());
  print_wrapped(styled(Style::dim, "# "),
                styled(Style::dim, format("{}'s settings are in --json; accelplan launch starts the job with them.",
                                          plan["training"]["runs_under"].shown())));
}

}  // namespace cli
