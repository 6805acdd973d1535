#include "plan/plan.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace accelplan {

bool Plan::has_unknown_overheads() const {
  return !offload && std::ranges::any_of(group.stages, [](const StageLedger &stage) {
    return !overheads_are_known(stage.memory.accelerator) || stage.memory.accelerator->shares_host_memory;
  });
}

bool Plan::is_tight() const {
  if (is_partial || (fits() && prefill && prefill->is_tight())) return true;
  if (!fits()) return reasons.size() == 1 && group.slack.bytes < 0 && -group.slack.bytes < group.error_bytes;
  return !has_room() || has_unknown_overheads() || request.model->is_only_a_size() || is_doubtful;
}

std::optional<double> Plan::usd_per_hour() const {
  std::optional<double> price;
  for (const Instance *instance : machines()) {
    if (instance == nullptr) return std::nullopt;
    const std::optional<double> &own =
        request.options.spot == true ? instance->spot_usd_per_hour : instance->usd_per_hour;
    if (!own) return std::nullopt;
    price = price.value_or(0) + *own;
  }
  return price;
}

void check_context(Plan &plan) {
  const Options &options = plan.request.options;
  const auto limit = enforced_context(*plan.request.model, options);
  if (options.context && limit && *options.context > *limit) {
    plan.reasons.push_back({"context", format("a context of {} is longer than the model's {}",
                                              format_count(*options.context), format_count(*limit))});
  }
}

std::vector<const Instance *> Plan::machines() const {
  if (!prefill) return instances_holding(topology(), group.placement.devices);
  std::vector<int64_t> devices = group.placement.devices;
  devices.insert(devices.end(), prefill->group.placement.devices.begin(), prefill->group.placement.devices.end());
  std::ranges::sort(devices);
  return instances_holding(topology(), devices);
}

Hardware begin_plan(Plan &plan, const std::function<std::string(const Accelerator *)> &unsupported_on) {
  const Options &options = plan.request.options;
  Hardware hardware = gather_hardware(*plan.request.topology, plan.request.free.get(), options,
                                      [&](const Accelerator *card) { return unsupported_on(card).empty(); });
  plan.hardware_warnings = std::move(hardware.warnings);
  for (const DevicePool &pool : hardware.pools) {
    plan.usable_ranks = std::max(plan.usable_ranks, pool.rank_count() / pool.copies);
  }
  if (hardware.none_free) plan.reasons.push_back({"devices", "no device is free"});
  check_context(plan);
  if (std::string why = unsupported_on(hardware.pools.front().weakest.accelerator); !why.empty()) {
    plan.reasons.push_back({"unsupported", std::move(why)});
  }
  return hardware;
}

Reason lack_of_devices(const DevicePool &pool, int64_t ranks) {
  if (ranks > pool.rank_count()) {
    const int64_t machines = std::ssize(pool.machine_ranks);
    const std::string where = machines == pool.machine_count ? ""
                              : machines == 1                ? " on one machine"
                                                             : format(" on {} machines", machines);
    return {"devices",
            format("the mesh needs {} devices, and only {} can be used together{}", ranks, pool.rank_count(), where)};
  }
  return {"devices",
          format("{} ranks cannot be placed on the free devices with the same number on each machine", ranks)};
}

}  // namespace accelplan
