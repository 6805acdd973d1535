#include <algorithm>
#include <cmath>

#include "screens/screens.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

constexpr size_t kChoicesShown = 10;

std::string dollars(const Json &price) { return price ? format("{:.2f}", price.real()) : "?"; }

std::vector<std::string> headings(const Json &plan) {
  if (!plan["training"]) return {"Instance", "Mesh", "~tok/s", "$/hour", "~$/Mtok", "~if full"};
  if (plan["options"]["tokens"]) return {"Instance", "Mesh", "~tok/s", "$/hour", "~time", "~$ in all"};
  return {"Instance", "Mesh", "~tok/s", "$/hour", "~$/Mtok", "ZeRO"};
}

// As --on takes it, where "8xL4" would be one machine.
std::string hardware_of_choice(const Json &choice) {
  const int64_t nodes = choice["nodes"].integer();
  std::string name = choice["instance"].shown();
  if (nodes == 1) return name;
  return choice["plan"]["ranks"].items().front()["instance"] ? format("{}x{}", nodes, name)
                                                             : format("{} --nodes {}", name, nodes);
}

// Of one stream, or of a whole training job.
Json speed_of(const Json &choice) {
  return choice["plan"]["speed"][choice["plan"]["training"] ? "total_tokens_per_s" : "decode_tokens_per_s"];
}

std::string setup_of(const Json &choice) {
  const Json plan = choice["plan"], quant = plan["options"]["quant"];
  const int64_t replicas = choice["replicas"].integer();
  return format("{}{}{}", replicas > 1 ? format("{} x ", replicas) : "", mesh_summary(plan["parallel"]),
                quant ? ", " + quant.shown() : "");
}

std::vector<std::string> choice_row(const Json &choice) {
  const Json plan = choice["plan"], training = plan["training"], rate = speed_of(choice);
  std::vector<std::string> row = {hardware_of_choice(choice), setup_of(choice),
                                  rate ? format_count(std::llround(rate.real())) : "?",
                                  dollars(choice["usd_per_hour"])};
  if (plan["options"]["tokens"]) {
    row.push_back(training["days"] ? format_seconds(training["days"].real() * kSecondsInADay) : "?");
    row.push_back(training["usd"] ? format_count(std::llround(std::ceil(training["usd"].real()))) : "?");
  } else {
    row.push_back(dollars(choice["usd_per_million_tokens"]));
    row.push_back(training ? training["zero"].shown() : dollars(choice["usd_per_million_tokens_at_peak"]));
  }
  return row;
}

// Instances that differ only in their CPUs would otherwise fill the screen.
std::vector<Json> cheapest_of_each_kind(const std::vector<Json> &choices) {
  std::vector<Json> kept;
  std::vector<std::string> kinds;
  for (const Json &choice : choices) {
    const Json plan = choice["plan"];
    std::string kind = choice["provider"].dump() + choice["nodes"].dump() + plan["hardware_device_count"].dump() +
                       plan["memory"]["accelerator"].dump() + plan["options"]["quant"].dump();
    if (kept.size() == kChoicesShown || std::ranges::count(kinds, kind) > 0) continue;
    kinds.push_back(std::move(kind));
    kept.push_back(choice);
  }
  return kept;
}

// `measure` is null where it is unknown.
template <typename Measure, typename Words>
void print_best(const std::vector<Json> &choices, const char *title, double sign, const Measure &measure,
                const Words &words) {
  const auto key = [&](const Json &choice) { return measure(choice) ? sign * measure(choice).real() : HUGE_VAL; };
  const Json best = *std::ranges::min_element(choices, {}, key);
  if (!measure(best)) return;
  print_wrapped(format("{:<20}", title),
                format("{} ({}), {}", hardware_of_choice(best), setup_of(best), words(measure(best).real())));
}

void print_bests(const std::vector<Json> &choices) {
  const bool trains = static_cast<bool>(choices.front()["plan"]["training"]);
  const char *per_token = trains ? "usd_per_million_tokens" : "usd_per_million_tokens_at_peak";
  // A training run ends, so what is cheapest by the hour may cost the most.
  print_best(
      choices, trains ? "Cheapest per hour:" : "Cheapest:", 1,
      [](const Json &choice) { return choice["usd_per_hour"]; },
      [](double usd) { return format("${:.2f} an hour", usd); });
  print_best(choices, "Fastest of these:", -1, speed_of,
             [](double rate) { return format("~{} tokens/s", format_count(std::llround(rate))); });
  print_best(
      choices, "Cheapest per token:", 1, [&](const Json &choice) { return choice[per_token]; },
      [](double usd) { return format("~${:.2f} a million", usd); });
}

std::string load_words(const Json &plan) {
  const Json options = plan["options"];
  if (plan["training"]) return plan["training"]["method"].text() + " training";
  return options["rate"] ? options["rate"].text() + " requests/s" : options["concurrency"].text() + " at once";
}

}  // namespace

void print_recommendation(const Json &result, bool show_all) {
  std::vector<Json> choices = result["choices"].items();
  const size_t count = choices.size();
  const std::string subject =
      format("{} at context {}", result["model"]["name"].shown(), format_count(result["context"].integer()));
  if (choices.empty()) {
    const std::vector<Json> skipped = result["skipped"].items();
    const auto slow =
        std::ranges::count_if(skipped, [](const Json &row) { return row["reason"].text().starts_with("too_"); });
    print_wrapped(
        "", slow > 0
                ? format("Of {} candidates, {} can hold {}, but none is known to be fast enough. Loosen the limits, or "
                         "pass --min-tokens-per-s 0.",
                         skipped.size(), slow, subject)
                : format("None of the {} candidates holds {} with room. Try a shorter --context, or looser filters.",
                         skipped.size(), subject));
    return;
  }
  const Json first = choices.front()["plan"];
  print_wrapped("", format("{}, {}. {}:", subject, load_words(first),
                           choices.front()["usd_per_hour"] ? "Cheapest first" : "No prices are known"));
  const std::vector<Json> all = choices;
  if (!show_all) choices = cheapest_of_each_kind(choices);

  std::vector<std::vector<std::string>> rows = {headings(first)};
  for (std::string &heading : rows.front()) heading = styled(Style::bold, heading);
  std::vector<std::string> sources;
  for (const Json &choice : choices) {
    rows.push_back(choice_row(choice));
    if (!choice["usd_per_hour"]) continue;
    const std::string source =
        format("{} {} on {}", choice["provider"].shown("your own"),
               choice["price_region"].shown("in an unknown region"), choice["price_date"].shown("an unknown date"));
    if (std::ranges::count(sources, source) == 0) sources.push_back(source);
  }
  print("\n");
  print_table("llrrrr", rows);
  print("\n");
  print_bests(all);
  if (choices.size() < count) print("{} more with --all.\n", count - choices.size());
  print_wrapped("", first["training"] ? "~ Estimated, for the whole job."
                                      : "~ Estimated: one stream's tokens a second, and dollars per million output "
                                        "tokens at this load and with the machine full.");
  if (!sources.empty())
    print_wrapped(first["options"]["spot"].shown() == "true" ? "Spot prices: " : "Prices: ",
                  joined(sources, "; ") + ".");
}

}  // namespace cli
