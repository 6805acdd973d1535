#include <algorithm>

#include "screens/screens.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

constexpr size_t kMostCommands = 2;

std::string model_summary(const Json &plan) {
  const Json mix = plan["offload"]["quant"];
  const bool is_other = mix && mix.shown() != plan["model"]["quantization"].shown();
  return plan["model"]["name"].shown() + (is_other ? " as " + mix.shown() : "");
}

}  // namespace

std::string hardware_summary(const Json &plan) {
  if (plan["hardware_device_count"].integer() == 0) return "the CPU";
  const std::vector<Json> ranks = plan["ranks"].items();
  std::vector<std::string> cards;
  for (const Json &holder : ranks.empty() ? plan["stages"].items() : ranks) {
    const std::string card = holder["accelerator"].shown("unknown card");
    if (std::ranges::count(cards, card) == 0) cards.push_back(card);
  }
  std::string card = cards.size() == 1 ? cards.front() : "mixed cards";
  if (ranks.empty()) return card;
  if (const Json split = plan["disaggregation"]) {
    const int64_t nodes = split["nodes"].integer();
    return format("{} {}{}", format_count(split["devices"].integer()), card,
                  nodes > 1 ? format(" in {} machines", nodes) : "");
  }
  if (ranks.front()["slice"]) {
    const std::string profile = ranks.front()["slice"].shown();
    return format("a {} slice of {}", profile.empty() ? "MIG" : profile, card);
  }

  int64_t devices = 0, previous = -1;
  for (const Json &id : plan["devices"].items())
    devices += std::exchange(previous, id.integer()) != id.integer() ? 1 : 0;
  const int64_t all = plan["hardware_device_count"].integer(), nodes = plan["nodes"].integer();
  std::string text = devices < all ? format("{} of {} {}", format_count(devices), format_count(all), card)
                                   : format("{} {}", format_count(devices), card);
  if (devices < all && plan["hardware_is_mixed"])
    text = format("{} {} of {} devices", format_count(devices), card, format_count(all));
  if (const Json instance = ranks.front()["instance"]) {
    text += nodes > 1 ? format(" ({} x {})", nodes, instance.shown()) : format(" ({})", instance.shown());
  } else if (nodes > 1) {
    text += format(" in {} machines", nodes);
  }
  return text;
}

std::string layout_summary(const Json &plan) {
  const Json offload = plan["offload"];
  if (offload && offload["device_layers"].items().empty()) return "";
  if (plan["prefill"])
    return format("; prefill {}; decode {}", mesh_summary(plan["prefill"]["parallel"]), mesh_summary(plan["parallel"]));
  return (plan["fits"].boolean() ? ", " : "; nearest is ") +
         (offload ? offload["summary"].shown() : mesh_summary(plan["parallel"]));
}

// A partial plan leaves out settings of its source, so it is tight however much room it has.
void print_verdict(const Json &plan, bool is_partial) {
  const bool fits = plan["fits"].boolean(), tight = plan["tight"].boolean();
  std::string verdict =
      fits ? (tight ? "Fits, tightly:" : "Fits:") : (tight ? "Does not fit, narrowly:" : "Does not fit:");
  if (is_partial) verdict = fits ? "Fits, as far as counted:" : "Does not fit, as far as counted:";
  const Json price = plan["usd_per_hour"], serving = plan["serving"];
  const bool is_shortened = serving && serving["context_source"].text() == "shortened";
  const Style colour = tight ? Style::yellow : fits ? Style::green : Style::red;
  print_wrapped(styled(Style::bold, styled(colour, verdict)) + " ",
                format("{} on {}{}{}{}", model_summary(plan), hardware_summary(plan), layout_summary(plan),
                       is_shortened ? ", at a context of only " + format_count(serving["context"].integer()) : "",
                       fits && price ? format(", ${:.2f}/hour", price.real()) : ""));
  for (const Json &reason : plan["reasons"].items()) {
    const Json lack = reason["short_bytes"];
    print_wrapped("  ", (lack ? format("{} short: ", format_gib(lack.integer())) : "") + reason["message"].shown());
  }
}

void print_capacity(const Json &plan) {
  const Json serving = plan["serving"];
  const int64_t concurrency = std::stoll(plan["options"]["concurrency"].text());
  std::string text = "Weights only: a size says nothing of the context that fits.";
  if (plan["model"]["layers"]) {
    text = format("Context {1}: room for {0}{4} at once. Longest context{2}: {3}.",
                  format_count(serving["max_sequences"].integer()), format_count(serving["context"].integer()),
                  concurrency > 1 ? format(" for {}", format_count(concurrency)) : "",
                  format_count(serving["max_context"].integer()), plan["traffic"] ? " of that length" : "");
  }
  print_wrapped("  ", text);
  print_speeds(plan);
}

// Breaks a shell line between flags, never inside quotes.
void print_command(std::string_view command, std::string_view indent) {
  std::vector<std::string> pieces(1);
  bool quoted = false;
  for (size_t i = 0; i < command.size(); ++i) {
    if (command[i] == '\'' && (quoted || i == 0 || command[i - 1] != '\\')) quoted = !quoted;
    const bool ends_variable = pieces.back().find('=') < pieces.back().find(' ');
    if (!quoted && command[i] == ' ' && (ends_variable || command.substr(i).starts_with(" -"))) {
      pieces.emplace_back();
    } else {
      pieces.back() += command[i];
    }
  }
  std::string line = std::string(indent) + pieces.front();
  for (size_t i = 1; i < pieces.size(); ++i) {
    if (display_width(line) + display_width(pieces[i]) + 3 > kScreenWidth)
      print("{} \\\n", std::exchange(line, std::string(indent) + " "));
    line += " " + pieces[i];
  }
  print("{}\n", line);
}

namespace {

void print_commands(const Json &plan) {
  std::vector<Json> processes = plan["processes"].items();
  print("\n");
  if (const Json role = plan["launch_inputs"]["role"])
    print("{}\n", styled(Style::dim, format("# The {} group", role.shown())));
  const auto servers = static_cast<size_t>(plan["launch_inputs"]["servers"].integer());
  if (servers > 1)
    print("{}\n", styled(Style::dim, format("# The first of {} servers, behind your load balancer", servers)));
  processes.resize(processes.size() / servers, plan);
  for (size_t i = 0; i < std::min(processes.size(), kMostCommands); ++i) {
    if (plan["nodes"].integer() > 1 || plan["launch_inputs"]["machines_are_named"].boolean()) {
      const bool stands_for_more = i + 1 == kMostCommands && processes.size() > kMostCommands;
      print("{}\n", styled(Style::dim, format("# On {}{}", processes[i]["machine"].shown(),
                                              stands_for_more ? format(", and likewise with ranks 2 to {} on the rest",
                                                                       processes.size() - 1)
                                                              : "")));
    }
    print_command(processes[i]["command"].text());
  }
  if (plan["launch_inputs"]["needs_remote_code"].boolean())
    print("# The checkpoint ships code. Review it, then add --trust-remote-code.\n");
}

void print_ollama(const Json &ollama) {
  std::vector<std::string> settings;
  for (const auto &[name, value] : ollama["env"].members()) settings.push_back(format("{}={}", name, value.shown()));
  for (const auto &[name, value] : ollama["parameters"].members())
    settings.push_back(format("{}={}", name, value.shown()));
  const std::string unmatched = joined(ollama["unmatched"].shown_items(), "; ");
  print_wrapped(styled(Style::dim, "# In Ollama: "),
                styled(Style::dim, joined(settings, " ") + (unmatched.empty() ? "" : ". Not set: " + unmatched + ".")));
}

void print_remedies(const Json &plan) {
  const std::vector<Json> remedies = plan["remedies"].items();
  print("\n{}\n", styled(Style::bold, remedies.empty() ? "No single change makes it fit." : "Each of these fits:"));
  for (const Json &remedy : remedies) {
    std::string flags;
    for (const char *kind : {"hardware", "options"}) {
      for (const auto &[name, value] : remedy[kind].members())
        flags += format("{}--{}={}", flags.empty() ? "" : " ", name, value.shown());
    }
    const std::string message = remedy["message"].shown() + ":";
    if (display_width(message) + display_width(flags) + 3 <= kScreenWidth) {
      print("  {} {}\n", message, styled(Style::cyan, flags));
    } else {
      print_wrapped("  ", message);
      print_wrapped("      ", styled(Style::cyan, flags));
    }
  }
}

}  // namespace

void print_warnings(const Json &result) {
  for (const std::string &warning : result["warnings"].shown_items()) print_notice("warning", warning);
}

std::string mesh_summary(const Json &parallel) {
  std::string text = format("tp {}", parallel["tp"].integer());
  for (const char *axis : {"cp", "pp", "dp"}) {
    if (parallel[axis].integer() > 1) text += format(", {} {}", axis, parallel[axis].integer());
  }
  return parallel["expert_parallel"].boolean() ? text + format(", ep {}", parallel["ep"].integer()) : text;
}

void print_plan(const Json &plan) {
  print_verdict(plan);
  if (plan["training"]) {
    print_training(plan);
  } else if (plan["fits"].boolean()) {
    print_capacity(plan);
  } else if (plan["traffic"]) {
    print_speeds(plan);
  }
  if (plan["prefill"]) print_disaggregation(plan);
  print_ledger(plan);
  if (plan["fits"].boolean()) {
    if (plan["prefill"]) print_commands(plan["prefill"]);
    plan["training"] ? print_framework_settings(plan) : print_commands(plan);
    if (plan["offload"]) print_ollama(plan["offload"]["ollama"]);
  } else {
    print_remedies(plan);
  }
  if (const std::vector<std::string> assumed = plan["assumes"].shown_items(); !assumed.empty()) {
    print_wrapped(styled(Style::dim, "# Not counted: "), styled(Style::dim, joined(assumed) + "."));
  }
  print_warnings(plan);
}

}  // namespace cli
