#include "screens/screens.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

// Nine measured runs in ten lie within `error`.
std::string range_words(double value, const Json &error) {
  if (!error) return "unchecked on such hardware";
  return format("likely {} to {}", format_rounded(value / (1 + error.real())),
                format_rounded(value * (1 + error.real())));
}

void print_traffic(const Json &plan) {
  const Json traffic = plan["traffic"], price = traffic["usd_per_million_output_tokens"];
  const double tokens = traffic["output_tokens_per_s"].real();
  print_wrapped("  ",
                format("Estimated {} requests/s, {} at once: {} output tokens/s ({}){}.",
                       format_rounded(traffic["requests_per_s"].real()), format_rounded(traffic["concurrency"].real()),
                       format_rounded(tokens), range_words(tokens, traffic["error"]),
                       price ? format(", ${:.2f} a million", price.real()) : ""));
  print_wrapped("  ",
                format("First token in {} (p99 {}, unchecked), then {} a token. At most {} requests/s{}.",
                       format_seconds(traffic["ttft_s"].real()), format_seconds(traffic["ttft_p99_s"].real()),
                       format_seconds(traffic["tpot_s"].real()), format_rounded(traffic["max_requests_per_s"].real()),
                       plan["options"]["ttft"] || plan["options"]["tpot"] ? " within the limits" : ""));
}

}  // namespace

void print_speeds(const Json &plan) {
  if (plan["traffic"]) return print_traffic(plan);
  const Json speed = plan["speed"];
  if (!speed) return;
  const double stream = speed["decode_tokens_per_s"].real(), total = speed["total_tokens_per_s"].real();
  std::string text =
      format("Estimated {} tokens/s a stream ({})", format_rounded(stream), range_words(stream, speed["error"]));
  if (plan["options"]["concurrency"].text() != "1") text += format(", {} in all", format_rounded(total));
  if (speed["first_token_s"]) {
    text += format(", and {} to the first token of a prompt of {} tokens",
                   format_seconds(speed["first_token_s"].real()), format_count(speed["prompt_tokens"].integer()));
  }
  print_wrapped("  ", text + ".");
}

void print_disaggregation(const Json &plan) {
  const Json split = plan["disaggregation"], combined = split["combined_devices"];
  print_wrapped("  ", format("Moving a prompt's cache takes {} (unchecked). The memory shown is the decode group's.",
                             format_seconds(split["transfer_s"].real())));
  print_wrapped("  ",
                format("The two groups take {} devices. {}", format_count(split["devices"].integer()),
                       combined ? format("One group would take {}, so the split {}.", format_count(combined.integer()),
                                         split["is_better"].boolean() ? "pays" : "does not pay")
                                : "One group would not do on this hardware."));
}

}  // namespace cli
