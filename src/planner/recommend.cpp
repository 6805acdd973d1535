#include "planner/recommend.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "catalog/builder.hpp"
#include "serve/plan.hpp"
#include "serve/settings.hpp"
#include "serve/speculation.hpp"

namespace accelplan {
namespace {

// About what a person reads.
constexpr double kUsableTokensPerS = 10;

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
  if (options.input_tokens) return options.context.value_or(context_for_traffic(options, limit));
  const int64_t longest = limit.value_or(kPlainContext);
  return options.context.value_or(options.train ? std::min(longest, kPlainContext) : longest);
}

// Of one stream, or of a whole training job; 0 when unknown.
double tokens_per_s(const Plan &plan) {
  const auto speed = plan.request.options.train || plan.offload ? details_of(plan).speed : serving_speed(plan);
  return speed ? speed->decode_tokens_per_s.value_or(speed->total_tokens_per_s) : 0;
}

// The machines are paid for whole, so the rest of their devices may as well serve.
std::optional<Plan> on_more_devices(const Plan &plan) {
  PlanRequest request = plan.request;
  request.options.goal = Goal::latency;
  return search_plan(std::move(request), Effort::only_room);
}

// Training speeds up at most in step with the machines, so no count below each guess can be enough.
std::optional<Plan> on_more_machines(std::optional<Plan> plan, double least_tokens_per_s) {
  if (plan->request.options.nodes != "auto") return std::nullopt;
  for (int64_t machines = plan->group.machines; plan && tokens_per_s(*plan) < least_tokens_per_s;) {
    const double enough = std::ceil(static_cast<double>(machines) * least_tokens_per_s / tokens_per_s(*plan));
    if (!(enough <= kMostAutomaticNodes)) return std::nullopt;
    machines = std::max(machines + 1, static_cast<int64_t>(enough));
    PlanRequest request = plan->request;
    request.options.nodes = format("{}", machines);
    plan = search_plan(std::move(request), Effort::only_room);
  }
  return plan;
}

bool can_promise_room(const Device &device) {
  return device.usable_bytes && overheads_are_known(device.accelerator) && !device.accelerator->shares_host_memory;
}

// People join machines that are built for it, or at most two small ones on a known network.
bool is_strung_out(const Plan &plan) {
  constexpr int64_t kLargeMachine = 8;
  const int64_t machines = plan.group.machines / plan.group.mesh.servers;
  const Instance *instance = plan.topology().machines().front().instance;
  if (machines == 1 || plan.group.mesh.server_dp() >= machines) return false;
  if (instance != nullptr && !instance->network_bytes_per_s) return true;
  return machines > 2 && plan.usable_ranks / std::ssize(plan.request.topology->machines()) < kLargeMachine &&
         !plan.group.is_linked;
}

int64_t replicas_held(const Plan &plan) {
  const Options &options = plan.request.options;
  if (options.train || plan.prefill || plan.group.machines > 1) return 1;
  return std::max<int64_t>(1,
                           plan.usable_ranks / std::ssize(plan.request.topology->machines()) / plan.group.mesh.ranks());
}

bool is_about_speed(const Reason &reason) {
  return reason.code == std::string_view("rate") || reason.code == std::string_view("latency");
}

// The checkpoint's own format, and those to compare it with.
std::vector<std::optional<Quant>> formats_of(const Options &options) {
  std::vector<std::optional<Quant>> formats = {options.quant};
  if (!options.compare_quants) return formats;
  if (options.train) fail(Status::invalid_argument, "inapplicable_option", "compare-quants does not apply to training");
  for (const std::string_view name : split(*options.compare_quants, ',')) {
    Options named;
    set_option(named, "quant", name);
    if (std::ranges::count(formats, named.quant) == 0) formats.push_back(named.quant);
  }
  return formats;
}

// Adds the choice, or returns why there is none.
const char *consider(std::string_view name, PlanRequest request, double least_tokens_per_s,
                     std::vector<RentalChoice> &choices) {
  if (!can_promise_room(request.topology->device(0))) return "unknown_overheads";
  const auto memory =
      request.options.device_memory ? request.options.device_memory : request.topology->device(0).usable_bytes;
  if (request.options.reserve >= memory) return "does_not_fit";
  if (!request.options.nodes && request.topology->machines().size() == 1) request.options.nodes = "auto";
  const bool has_traffic = request.options.input_tokens.has_value(), trains = request.options.train.has_value();
  auto plan = search_plan(std::move(request), has_traffic ? Effort::any_fit : Effort::only_room);
  if (plan && !plan->fits() && is_about_speed(plan->reasons.front())) return "too_slow";
  if (!plan || !plan->has_room()) return "does_not_fit";
  if (least_tokens_per_s > 0 && !trains && is_strung_out(*plan)) return "too_many_machines";
  // Under traffic, the limit on a token's time has seen to it.
  if (least_tokens_per_s > 0 && !has_traffic && tokens_per_s(*plan) < least_tokens_per_s) {
    plan = trains ? on_more_machines(std::move(plan), least_tokens_per_s) : on_more_devices(*plan);
    if (!plan || tokens_per_s(*plan) < least_tokens_per_s) return "too_slow";
  }
  const int64_t replicas = replicas_held(*plan);
  choices.push_back({std::string(name), std::move(*plan), replicas});
  return nullptr;
}

std::vector<RentalChoice> cheapest_first(std::vector<RentalChoice> choices) {
  std::vector<std::tuple<double, int64_t, size_t>> order;
  order.reserve(choices.size());
  for (size_t i = 0; i < choices.size(); ++i) {
    const Plan &plan = choices[i].plan;
    const auto price = plan.request.options.tokens ? details_of(plan).usd : plan.usd_per_hour();
    order.emplace_back(price.value_or(HUGE_VAL), plan.group.mesh.ranks(), i);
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
  check_planning_options(options, OptionScope::recommend);
  if (options.devices || !options.env.empty()) {
    fail(Status::invalid_argument, "inapplicable_option", "devices and env do not apply to recommend");
  }
  if (model->is_only_a_size() && model->unplannable.empty()) {
    fail(Status::unsupported, "size_only",
         "{} is only a size, and what to rent depends on {} too; name a preset or a config", model->name,
         options.train ? "the activations" : "the KV cache");
  }
  if (!options.train) check_serving_options(*model, options, choose_engine(options.engine));
  Recommendation result{model, common_context(*model, options)};
  Options planning = options;
  open_draft(planning);
  planning.context = result.context;
  planning.provider = planning.among = std::nullopt;
  planning.min_tokens_per_s.reset();
  const double least_tokens_per_s = options.min_tokens_per_s.value_or(options.train ? 0 : kUsableTokensPerS);
  if (options.input_tokens && least_tokens_per_s > 0 && (options.min_tokens_per_s || !options.tpot)) {
    planning.tpot = std::min(options.tpot.value_or(HUGE_VAL), 1 / least_tokens_per_s);
  }

  const std::vector<std::string_view> names = candidate_names(*catalog, options);
  std::vector<RentalChoice> choices;
  choices.reserve(names.size());
  const std::vector<std::optional<Quant>> formats = formats_of(options);
  for (const std::string_view name : names) {
    const auto topology = Topology::from_name(catalog, name);
    const char *reason = nullptr;
    const size_t before = choices.size();
    for (const std::optional<Quant> &format : formats) {
      planning.quant = format;
      reason = consider(name, {model, topology, nullptr, planning}, least_tokens_per_s, choices);
    }
    if (choices.size() == before) result.skipped.push_back({std::string(name), reason});
  }
  result.choices = cheapest_first(std::move(choices));
  return result;
}

}  // namespace accelplan
