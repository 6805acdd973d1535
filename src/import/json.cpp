#include "base/text.hpp"
#include "base/units.hpp"
#include "import/logs/replay.hpp"
#include "import/source.hpp"
#include "import/trainers/plan.hpp"
#include "import/trainers/settings.hpp"
#include "launch/results.hpp"
#include "planner/planner.hpp"

namespace accelplan {
namespace {

void write_verdict_of(JsonWriter &json, const CheckedJob &job, const Plan &plan) {
  PlanReport report = report_of(plan);
  if (job.unheld_context) {
    report.details.warnings.push_back(
        format("{} starts, but its KV cache does not hold a context of {} with room; this plan takes {}",
               plan.engine.release->title, format_count(*job.unheld_context), format_count(plan.context)));
  }
  if (job.trainer) {
    const std::string fixed = mend_trainer_job(job, report);
    write_plan(json.key("plan"), report);
    json.key("fixed").value_or_null(fixed).field("fixed_by", fixed.empty() ? std::nullopt : std::optional<int64_t>(0));
    return;
  }
  const auto is_of_settings = [](const Remedy &each) { return !each.needs_checkpoint && each.hardware.empty(); };
  if (job.observed && !plan.fits() && std::ranges::none_of(report.remedies, is_of_settings)) {
    if (auto squeezed = squeeze_onto_hardware(report))
      report.remedies.insert(report.remedies.begin(), std::move(*squeezed));
  }
  // A file's job is best mended on the devices that it has.
  const auto is_harmless = [&](const Remedy &each) { return is_of_settings(each) && !each.changes_quality; };
  if (!job.file.empty()) std::ranges::stable_partition(report.remedies, is_harmless);
  write_plan(json.key("plan"), report);
  const auto remedy = std::ranges::find(report.remedies, false, &Remedy::needs_checkpoint);
  if (remedy == report.remedies.end()) {
    json.key("fixed").null().key("fixed_by").null();
  } else {
    json.field("fixed", fixed_command(job, plan, *remedy)).field("fixed_by", remedy - report.remedies.begin());
  }
}

void write_observed(JsonWriter &json, const ObservedStart &seen) {
  constexpr Figure kLedger[] = {Figure::weights, Figure::activations, Figure::graphs, Figure::kv_cache};
  const auto write_figures = [&](const Figures &figures) {
    for (const Figure figure : kLedger)
      json.field(format("{}_bytes", kFigureNames[static_cast<size_t>(figure)]), figures.of(figure));
  };
  json.key("version").value_or_null(seen.version).key("outcome").value_or_null(seen.outcome);
  write_figures(seen.logged);
  json.field("kv_tokens", seen.logged.of(Figure::kv_tokens)).field("total_bytes", seen.logged.of(Figure::total));
  json.key("planned");
  seen.planned.of(Figure::weights) ? json.object([&] { write_figures(seen.planned); }) : json.null();
}

void write_checked_job(JsonWriter &json, const CheckedJob &job) {
  json.key("file").value_or_null(job.file).field("line", job.line > 0 ? std::optional(job.line) : std::nullopt);
  json.field("engine", job.engine).key("version").value_or_null(job.version).key("model").value_or_null(job.model);
  json.key("trainer").value_or_null(job.trainer ? job.trainer->table->title : "").field("devices", devices_of(job));
  json.key("accelerator").value_or_null(job.hardware.card != nullptr ? job.hardware.card->id : "");
  json.key("options").object([&] {
    write_option_fields(json, job.command.options,
                        {OptionScope::plan, OptionScope::serving, OptionScope::training, OptionScope::hardware});
  });
  json.field("unread", job.unread).key("observed");
  job.observed ? json.object([&] { write_observed(json, *job.observed); }) : json.null();
  json.field("fits", job.is_judged ? std::optional(job_fits(job)) : std::nullopt);
  json.key("findings").array(findings_of(job), [&](const Finding &finding) {
    json.object([&] {
      json.field("severity", kSeverityNames[static_cast<size_t>(finding.severity)]);
      json.field("code", finding.code).field("message", finding.message);
    });
  });
  if (job.plan) return write_verdict_of(json, job, *job.plan);
  json.key("plan").null().key("fixed").null().key("fixed_by").null();
}

}  // namespace

std::string check_json(const Check &check) {
  return json_result("check", [&](JsonWriter &json) {
    json.field("fits", all_fit(check));
    json.key("jobs").array(check.jobs,
                           [&](const CheckedJob &job) { json.object([&] { write_checked_job(json, job); }); });
    json.field("warnings", check.warnings);
  });
}

}  // namespace accelplan
