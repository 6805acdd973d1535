#include <algorithm>

#include "screens/screens.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

// That fill a screen. A command breaks between flags, so its lines are not full.
size_t choices_shown(const std::vector<Json> &choices) {
  constexpr size_t kLines = 18, kFilledWidth = 72;
  size_t count = 0;
  for (size_t lines = 0; count < choices.size(); ++count) {
    lines += 2 + choices[count]["plan"]["processes"].items().front()["command"].text().size() / kFilledWidth;
    if (lines > kLines) break;
  }
  return std::max<size_t>(1, count);
}

// Of all the devices, though each plan may take fewer.
std::string whole_hardware(const Json &plan) {
  const int64_t count = plan["hardware_device_count"].integer();
  return count > 1 ? format("up to {}", counted(count, "device")) : hardware_summary(plan);
}

std::string suggestion_line(const Json &choice) {
  const Json plan = choice["plan"], offload = plan["offload"], rate = plan["speed"]["decode_tokens_per_s"];
  const bool is_split =
      offload && offload["host_weight_bytes"].integer() > 0 && !offload["device_layers"].items().empty();
  return joined({choice["quant"].shown(), choice["engine"].shown(),
                 rate ? format("~{:.0f} tok/s", rate.real()) : "speed unknown",
                 is_split ? format("{:.1f} GiB on host", offload["host_weight_bytes"].real() / (1 << 30))
                          : "context to " + format_count(plan["serving"]["max_context"].integer())});
}

}  // namespace

void print_suggestion(const Json &result, bool show_all) {
  std::vector<Json> choices = result["choices"].items();
  const std::string terms = format("at a context of {} and {} tokens/s or more",
                                   format_count(result["context"].integer()), result["min_tokens_per_s"].real());
  if (choices.empty())
    return print_wrapped(
        "", format("No listed model runs here {}. Try a shorter --context or a lower --min-tokens-per-s.", terms));
  const size_t count = choices.size();
  if (!show_all) choices.resize(choices_shown(choices));
  print_wrapped("", format("These run on {} {}. The most parameters come first, which is no ranking of quality.",
                           whole_hardware(choices.front()["plan"]), terms));
  print("\n");
  for (const Json &choice : choices) {
    print("{} {}\n", styled(Style::bold, format("{:<21}", choice["model"].shown())), suggestion_line(choice));
    const std::vector<Json> processes = choice["plan"]["processes"].items();
    if (processes.size() == 1) {
      print_command(processes.front()["command"].text(), "  ");
    } else {
      print("  It takes {} machines; accelplan plan writes their commands.\n", processes.size());
    }
  }
  const Json host = result["assumed_host_bytes"];
  print_wrapped(
      "",
      styled(Style::dim,
             joined({choices.size() < count ? format("{} smaller with --all.", count - choices.size()) : "",
                     "~ Estimated.",
                     host ? format("The host is taken to have {} GiB; see --host-memory.", host.integer() >> 30) : ""},
                    " ")));
  // Those of the hardware, which all the choices share.
  for (const std::string &warning : choices.back()["plan"]["warnings"].shown_items()) {
    const auto has_it = [&](const Json &choice) {
      return std::ranges::count(choice["plan"]["warnings"].shown_items(), warning) > 0;
    };
    if (std::ranges::all_of(result["choices"].items(), has_it)) print_notice("warning", warning);
  }
}

}  // namespace cli
