#include "plan/recommend.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "plan/speed.hpp"

namespace accelplan {
namespace {

void check_provider(const Catalog &catalog, std::string_view provider) {
  std::vector<std::string_view> providers;
  for (const Instance &instance : catalog.instances()) {
    if (equal_ignoring_case(instance.provider, provider)) return;
    if (std::ranges::count(providers, instance.provider) == 0) providers.emplace_back(instance.provider);
  }
  fail(Status::not_found, "unknown_provider", "provider must be one of {}, not {}{}", join(providers, ", "),
       quote(provider), did_you_mean(provider, providers));
}

std::vector<std::string_view> candidate_names(const Catalog &catalog, const Options &options) {
  if (options.provider) check_provider(catalog, *options.provider);
  std::vector<std::string_view> names;
  if (options.among) {
    for (const std::string_view name : split(*options.among, ',')) {
      if (!trim(name).empty()) names.push_back(trim(name));
    }
  } else {
    for (const Instance &instance : catalog.instances()) names.emplace_back(instance.id);
  }
  std::erase_if(names, [&](std::string_view name) {
    const Instance *instance = options.provider ? catalog.find_instance(name) : nullptr;
    return instance != nullptr && !equal_ignoring_case(instance->provider, *options.provider);
  });
  return names;
}

// Choices are comparable only at one context, so an open one is settled for all of them.
int64_t common_context(const Model &model, const Options &options) {
  const std::optional<int64_t> limit = context_limit(model, options);
  if (options.context && limit && *options.context > *limit) {
    fail(Status::invalid_argument, "context", "a context of {} is longer than the model's {}",
         format_count(*options.context), format_count(*limit));
  }
  return options.context.value_or(limit.value_or(kPlainContext));
}

bool is_fast_enough(const Plan &plan, double tokens_per_s) {
  if (tokens_per_s <= 0) return true;
  const auto speed = estimate_speed(plan.workload(), plan.mesh.ledger, plan.mesh.placement, plan.context);
  return speed && speed->decode_tokens_per_s >= tokens_per_s;
}

bool can_promise_room(const Device &device) {
  return device.usable_bytes && overheads_are_known(device.accelerator) && !device.accelerator->shares_host_memory;
}

// Adds the choice, or returns why there is none.
const char *consider(std::string_view name, PlanRequest request, double least_tokens_per_s,
                     std::vector<RentalChoice> &choices) {
  if (!can_promise_room(request.topology->device(0))) return "unknown_overheads";
  if (!request.options.nodes && request.topology->machines().size() == 1) request.options.nodes = "auto";
  std::optional<Plan> plan = try_plan(std::move(request), Effort::only_room);
  if (!plan) return "does_not_fit";
  if (!is_fast_enough(*plan, least_tokens_per_s)) {
    // The machines are paid for whole, so the rest of their devices may as well work.
    plan->request.options.goal = Goal::latency;
    plan = try_plan(std::move(plan->request), Effort::only_room);
    if (!plan || !is_fast_enough(*plan, least_tokens_per_s)) return "too_slow";
  }
  choices.push_back({std::string(name), std::move(*plan)});
  return nullptr;
}

std::vector<RentalChoice> cheapest_first(std::vector<RentalChoice> choices) {
  std::vector<std::tuple<double, int64_t, size_t>> order;
  order.reserve(choices.size());
  for (size_t i = 0; i < choices.size(); ++i) {
    order.emplace_back(choices[i].plan.usd_per_hour().value_or(HUGE_VAL), choices[i].plan.parallel().ranks(), i);
  }
  std::ranges::sort(order);
  std::vector<RentalChoice> sorted;
  sorted.reserve(choices.size());
  for (const auto &[price, ranks, index] : order) sorted.push_back(std::move(choices[index]));
  return sorted;
}

}  // namespace

Recommendation recommend(const std::shared_ptr<const Model> &model, const std::shared_ptr<const Catalog> &catalog,
                         const Options &options) {
  if (options.devices || !options.env.empty()) {
    fail(Status::invalid_argument, "inapplicable_option", "devices and env do not apply to recommend");
  }
  if (model->layers.empty() && model->unplannable.empty()) {
    fail(Status::unsupported, "size_only",
         "{} is only a size, and what to rent depends on the KV cache too; name a preset or a config", model->name);
  }
  Recommendation result{model, common_context(*model, options)};
  Options planning = options;
  planning.context = result.context;
  planning.provider = planning.among = std::nullopt;
  planning.min_tokens_per_s.reset();

  const std::vector<std::string_view> names = candidate_names(*catalog, options);
  std::vector<RentalChoice> choices;
  choices.reserve(names.size());
  for (const std::string_view name : names) {
    PlanRequest request{model, Topology::from_name(catalog, name), nullptr, planning};
    if (const char *reason = consider(name, std::move(request), options.min_tokens_per_s.value_or(0), choices)) {
      result.skipped.push_back({std::string(name), reason});
    }
  }
  result.choices = cheapest_first(std::move(choices));
  return result;
}

}  // namespace accelplan
