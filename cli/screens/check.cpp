#include <algorithm>

#include "screens/screens.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

// As compilers write it, for editors and for CI's annotations. It is never wrapped.
void print_finding(const Json &job, const std::string &severity, const std::string &message) {
  const Style colour = severity == "error" ? Style::red : severity == "warning" ? Style::yellow : Style::cyan;
  const std::string place = job["file"] ? format("{}:{}: ", job["file"].shown(), job["line"].shown()) : "";
  print("{}{}: {}\n", place, styled(colour, severity), message);
}

void print_findings(const Json &job, bool (*is_wanted)(std::string_view code) = nullptr) {
  for (const Json &finding : job["findings"].items()) {
    if (is_wanted == nullptr || is_wanted(finding["code"].text()))
      print_finding(job, finding["severity"].text(), finding["message"].shown());
  }
}

bool is_refused(const Json &job) {
  return std::ranges::any_of(job["findings"].items(),
                             [](const Json &each) { return each["code"].text() == "refused"; });
}

void print_job_settings(const Json &job) {
  std::vector<std::string> settings;
  for (const auto &[name, value] : job["options"].members()) settings.push_back(format("--{}={}", name, value.shown()));
  const bool shards_nothing = job["options"]["zero"].shown() == "0";
  const std::string engine =
      job["trainer"] ? joined({job["trainer"].shown(), shards_nothing ? "" : job["engine"].shown()}, " with ")
                     : joined({job["engine"].shown(), job["version"].shown("")}, " ");
  print("{}{} {} {}\n", job["file"] ? format("{}:{}: ", job["file"].shown(), job["line"].shown()) : "",
        styled(Style::bold, engine), job["options"]["train"] ? "trains" : "serves",
        job["model"].shown("a model that it does not name"));
  print_wrapped("  Sets: ", settings.empty() ? "nothing" : joined(settings, " "));
  if (job["devices"] || job["accelerator"]) {
    print_wrapped("  On: ", joined({job["devices"] ? counted(job["devices"].integer(), "device") : "",
                                    job["accelerator"].shown("")}));
  }
}

void print_unread(const Json &job) {
  const std::vector<std::string> unread = job["unread"].shown_items();
  if (!unread.empty()) print_wrapped("  ", "Not counted, and may change memory: " + joined(unread));
}

void print_fix(const Json &job, bool with_others) {
  const std::vector<Json> remedies = job["plan"]["remedies"].items();
  const int64_t applied = job["fixed_by"] ? job["fixed_by"].integer() : -1;
  if (remedies.empty()) print("{}\n", styled(Style::bold, "No single change makes it fit."));
  if (applied >= 0) {
    print_wrapped(styled(Style::bold, "This fits:") + " ", remedies[static_cast<size_t>(applied)]["message"].shown());
    // Lines for a trainer's config start with a comment, and the message has their keys.
    if (!job["fixed"].text().starts_with('#')) print_command(job["fixed"].shown());
    if (job["fixed"].shown().find("--nnodes") != std::string::npos)
      print("# On each machine, add its rank and the first one's address.\n");
  }
  for (int64_t index = 0; const Json &remedy : remedies) {
    if (index++ != applied && (with_others || applied < 0))
      print_wrapped(applied >= 0 ? "# Or: " : "# This fits: ", remedy["message"].shown());
  }
}

void print_beside_log(const Json &observed) {
  constexpr std::pair<const char *, const char *> kRows[] = {{"weights", "weights_bytes"},
                                                             {"activation peak", "activations_bytes"},
                                                             {"CUDA graphs", "graphs_bytes"},
                                                             {"KV cache", "kv_cache_bytes"}};
  const auto cell = [](const Json &bytes) { return bytes ? format("{:.2f}", bytes.real() / (1 << 30)) : "-"; };
  std::vector<std::vector<std::string>> rows = {{"", styled(Style::bold, "GiB on each device"), "logged", "predicted"}};
  for (const auto &[name, key] : kRows) {
    if (observed[key] || observed["planned"][key].integer() != 0)
      rows.push_back({"", name, cell(observed[key]), cell(observed["planned"][key])});
  }
  print("\n");
  print_table("llrr", rows);
}

void print_whole_job(const Json &job) {
  const Json plan = job["plan"], observed = job["observed"];
  // For a command, the plan says all the rest.
  job["file"] || !plan ? print_findings(job)
                       : print_findings(job, [](std::string_view code) { return code == "typo"; });
  if (!plan) return;
  if (observed && observed["planned"] && observed["outcome"]) {
    print_beside_log(observed);
  } else {
    print_verdict(plan, !job["unread"].items().empty());
    if (plan["fits"].boolean()) plan["training"] ? print_training(plan) : print_capacity(plan);
    if (!job["file"]) print_unread(job);
    print_ledger(plan);
  }
  if (!plan["fits"].boolean() && !job["fits"].boolean()) {
    print("\n");
    print_fix(job, /*with_others=*/true);
  }
  print_warnings(plan);
}

void print_job_briefly(const Json &job) {
  const Json plan = job["plan"];
  if (plan && job["fits"].boolean() && !job["observed"]) {
    print_finding(
        job, "note",
        format("{} fits on {}{}", plan["model"]["name"].shown(), hardware_summary(plan), layout_summary(plan)));
  }
  print_findings(job);
  if (plan && !plan["fits"].boolean() && !job["fits"].boolean()) print_fix(job, /*with_others=*/false);
}

}  // namespace

void print_job_list(const Json &result) {
  for (const Json &job : result["jobs"].items()) {
    if (!is_refused(job)) print_job_settings(job);
    print_unread(job);
    print_findings(job, [](std::string_view code) { return code != "unread"; });
  }
  print_warnings(result);
}

void print_check(const Json &result) {
  const std::vector<Json> jobs = result["jobs"].items();
  for (const Json &job : jobs) {
    if (job["fits"]) jobs.size() == 1 ? print_whole_job(job) : print_job_briefly(job);
  }
  print_warnings(result);
}

}  // namespace cli
