// From planned start-up logs, the overlay that makes plans agree with them.
#include <map>

#include "base/render.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "catalog/describe.hpp"
#include "import/source.hpp"
#include "serve/measured.hpp"

namespace accelplan {
namespace {

struct CardStarts {
  std::optional<int64_t> usable_bytes;
  std::vector<MeasuredStart> starts;
};

// Empty when it can be used.
std::string obstacle_to_calibration(const CheckedJob &job) {
  if (!job.observed) return "it is not a start-up log";
  if (job.command.llama) return "llama.cpp allocates what it is asked for, and measures nothing";
  if (!job.observed->logged.of(Figure::kv_cache)) return "it does not give the size of the KV cache";
  if (!job.plan || !job.observed->planned.of(Figure::kv_cache)) return "it has not been planned";
  const RankGroup &group = job.plan->group;
  if (!job.observed->is_of_this_hardware) return "it is of another card, or of one of another size";
  if (group.accelerator == nullptr || !group.accelerator->in_catalog || group.slice || group.placement.devices.empty())
    return "it is not on whole cards of the catalog, or there are too few";
  if (job.observed->has_cut_flags) return "its line of flags is cut off";
  return job.command.options.kv_cache_size ? "the size of its KV cache was given, not measured" : "";
}

MeasuredStart measure_start(const CheckedJob &job) {
  const Plan &plan = *job.plan;
  const Model &model = *plan.request.model;
  const Figures &logged = job.observed->logged, &planned = job.observed->planned;
  const int64_t weights = *planned.of(Figure::weights),
                extra_weights = logged.of(Figure::weights).value_or(weights) - weights;
  // The plan may be of a calibrated card already.
  const int64_t counted = measured_overhead(Workload(plan), plan.group.accelerator, plan.group.mesh.tp, weights);
  const Version &number = plan.engine.number;
  return {.engine = job.engine,
          .version = format("{}.{}", number[0], number[1]),
          .tp = plan.group.mesh.tp,
          .parameters = model.parameters,
          .weight_bytes = weights,
          .extra_weight_bytes = extra_weights,
          .extra_bytes = counted + *planned.of(Figure::kv_cache) - *logged.of(Figure::kv_cache) - extra_weights};
}

}  // namespace

std::string calibration_json(const Check &check) {
  std::map<std::string, CardStarts> cards;
  std::vector<std::string> warnings = check.warnings;
  for (const CheckedJob &job : check.jobs) {
    const auto warn = [&](std::string_view what) { warnings.push_back(format("{}:{}: {}", job.file, job.line, what)); };
    if (const std::string obstacle = obstacle_to_calibration(job); !obstacle.empty()) {
      warn("not used, since " + obstacle);
      continue;
    }
    const MeasuredStart start = measure_start(job);
    if (std::abs(start.extra_weight_bytes) > start.weight_bytes / 4 + kGiB) {
      warn(format("not used, since its weights took {} where this model's take {}",
                  format_gib(start.weight_bytes + start.extra_weight_bytes), format_gib(start.weight_bytes)));
      continue;
    }
    if (std::abs(start.extra_bytes) > job.plan->group.stages.front().memory.total_bytes / 4) {
      warn(format("not used, since its KV cache is {} from ours, which suggests another card",
                  format_gib(std::abs(start.extra_bytes))));
      continue;
    }
    if (!job.unread.empty()) warn(format("what {} took now counts as overhead", join(job.unread, ", ")));
    if (job.version.empty())
      warn(format("it gives no release, so it stands for {}; --engine names another", start.version));
    CardStarts &card = cards[job.plan->group.accelerator->id];
    if (const auto total = job.observed->logged.of(Figure::total)) card.usable_bytes = total;
    card.starts.push_back(start);
  }
  if (cards.empty())
    fail(Status::invalid_argument, "no_start", "there is no start to calibrate on. {}", join(warnings, "; "));

  return as_indented_json(json_result("calibrate", [&](JsonWriter &json) {
    json.key("accelerators").array(cards, [&](const auto &card) {
      json.object([&] {
        json.field("id", card.first);
        if (card.second.usable_bytes) json.field("usable_bytes", card.second.usable_bytes);
        write_measured_starts(json, card.second.starts);
      });
    });
    json.field("warnings", warnings);
  }));
}

}  // namespace accelplan
