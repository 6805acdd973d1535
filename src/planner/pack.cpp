#include "planner/pack.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "offload/options.hpp"
#include "planner/claim.hpp"
#include "serve/engines/llama_cpp.hpp"

namespace accelplan {
namespace {

// A model's longest context would leave the others nothing.
constexpr int64_t kPackedContext = 8192;
// Places that one search tries before it gives up.
constexpr int64_t kMostTries = 256;
// Utilizations are counted in thousandths.
constexpr int64_t kWhole = 1000, kLeast = 10;

int64_t own_bytes(const Plan &plan) {
  return std::ranges::max(plan.group.stages, {}, &StageLedger::own_bytes).own_bytes();
}

bool is_on(const Plan &plan, int64_t device) { return std::ranges::count(plan.group.placement.devices, device) > 0; }

class Packer {
 public:
  explicit Packer(std::vector<PlanRequest> requests)
      : cluster_(requests.front().topology),
        requests_(std::move(requests)),
        plans_(requests_.size()),
        order_(requests_.size()) {
    std::vector<int64_t> sizes;
    for (PlanRequest &request : requests_) {
      Options &options = request.options;
      allowed_.push_back(selected_devices(*request.topology, options));
      options.devices = options.machines = std::nullopt;
      if (!options.context && !options.input_tokens)
        options.context = std::min(context_limit(*request.model, options).value_or(kPackedContext), kPackedContext);
      const Plan alone = make_plan(on_allowed(allowed_.size() - 1));
      each_fits_alone_ &= alone.fits();
      sizes.push_back(alone.fits() ? own_bytes(leanest(alone)) * alone.group.mesh.ranks() : INT64_MAX);
    }
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, std::greater(), [&](int64_t index) { return sizes[index]; });
  }

  Packing run() {
    if (!each_fits_alone_ || !search()) {
      place_what_fits();
    } else if (auto grown = share_out_the_rest()) {
      plans_ = std::move(*grown);
    }
    return {std::move(plans_), std::move(order_)};
  }

 private:
  // One server to a device before any is split, and with room before without.
  bool search() {
    for (const bool needs_room : {true, false}) {
      for (const bool splits : {false, true}) {
        needs_room_ = needs_room;
        splits_ = splits;
        tries_ = 0;
        if (place_from(0)) return true;
      }
    }
    return false;
  }

  bool place_from(size_t position) {
    if (position == order_.size()) return true;
    const auto index = static_cast<size_t>(order_[position]);
    for (const Plan &place : places_for(index)) {
      if (++tries_ > kMostTries) return false;
      take(index, leanest(place));
      if (place_from(position + 1)) return true;
      give_back(index);
    }
    return false;
  }

  void place_what_fits() {
    needs_room_ = splits_ = false;
    std::vector<size_t> left_out;
    for (const int64_t index : order_) {
      const std::vector<Plan> places = places_for(index);
      places.empty() ? left_out.push_back(index) : take(index, leanest(places.front()));
    }
    for (const size_t index : left_out) plans_[index] = make_plan(on_allowed(index));
  }

  // On the emptiest device first. Of devices that are alike, one stands for all.
  std::vector<Plan> places_for(size_t index) const {
    const PlanRequest anywhere = on_allowed(index);
    std::vector<FreeDevice> devices = *anywhere.free;
    std::ranges::stable_sort(devices, std::greater(), &FreeDevice::room);
    std::vector<Plan> places;
    const auto add = [&](PlanRequest request) {
      auto plan = fit(std::move(request));
      const auto is_known = [&](const Plan &other) {
        return other.group.placement.devices == plan->group.placement.devices;
      };
      if (plan && std::ranges::none_of(places, is_known)) places.push_back(std::move(*plan));
    };
    std::set<std::pair<const Accelerator *, int64_t>> seen;
    for (const FreeDevice &device : devices) {
      if (!device.total_bytes || !seen.emplace(anywhere.topology->device(device.id).card(), device.room()).second)
        continue;
      PlanRequest request = anywhere;
      request.free = std::make_shared<const std::vector<FreeDevice>>(1, device);
      add(std::move(request));
    }
    if (places.empty()) add(anywhere);
    for (int64_t tp = 2; splits_ && !anywhere.options.tp && tp <= std::min<int64_t>(8, std::ssize(devices)); tp *= 2) {
      PlanRequest request = anywhere;
      request.options.tp = tp;
      add(std::move(request));
    }
    return places;
  }

  // The same mesh on the same devices, as they are now.
  PlanRequest pinned(const Plan &plan) const {
    PlanRequest request = on_devices(plan.request, [&](int64_t device) { return is_on(plan, device); });
    const MeshAxes &mesh = plan.group.mesh;
    request.options.tp = mesh.tp;
    request.options.pp = mesh.pp;
    request.options.dp = mesh.dp;
    request.options.expert_parallel = mesh.expert_parallel;
    if (mesh.servers > 1) request.options.servers = mesh.servers;
    return request;
  }

  std::optional<Plan> at_utilization(PlanRequest request, int64_t thousandths) const {
    request.options.utilization = static_cast<double>(thousandths) / kWhole;
    return fit(std::move(request));
  }

  static int64_t thousandths_of(const Plan &plan) {
    return std::llround(*details_of(plan).options.utilization * kWhole);
  }

  // At the lowest utilization that holds its workload, unless it was given one.
  Plan leanest(Plan plan) const {
    if (plan.request.options.utilization) return plan;
    const PlanRequest request = pinned(plan);
    for (int64_t fails = kLeast - 1, fits = thousandths_of(plan); fits - fails > 1;) {
      const int64_t middle = std::midpoint(fails, fits);
      auto leaner = at_utilization(request, middle);
      (leaner ? fits : fails) = middle;
      if (leaner) plan = std::move(*leaner);
    }
    return plan;
  }

  // At the highest utilization, in steps of `step` thousandths, that takes no more than `most` bytes of a device.
  std::optional<Plan> largest_within(const Plan &roomiest, int64_t most, int64_t step) const {
    if (own_bytes(roomiest) <= most) return roomiest;
    std::optional<Plan> best;
    for (int64_t low = kLeast / step, high = thousandths_of(roomiest) / step; low <= high;) {
      const int64_t middle = std::midpoint(low, high);
      auto plan = at_utilization(roomiest.request, middle * step);
      if (plan && own_bytes(*plan) > most) {
        high = middle - 1;
      } else {
        low = middle + 1;
        if (plan) best = std::move(plan);
      }
    }
    return best;
  }

  // What each may take beyond its need. A shared device keeps back the error of the plans on it.
  std::vector<int64_t> equal_shares() const {
    std::vector<int64_t> shares(plans_.size(), INT64_MAX / 2);
    for (size_t index = 0; index < plans_.size(); ++index) {
      const Plan &plan = plans_[index];
      for (const int64_t device : plan.group.placement.devices) {
        int64_t left = free_part(plan.topology(), device, plan.group.slice).room() -
                       plan.group.tightest_stage().memory.host_share();
        int64_t servers = 0, growing = 0;
        for (size_t other = 0; other < plans_.size(); ++other) {
          if (!is_on(plans_[other], device) || plans_[other].group.slice != plan.group.slice) continue;
          left -= own_bytes(plans_[other]) + plans_[other].group.error_bytes;
          ++servers;
          if (!requests_[other].options.utilization) ++growing;
        }
        if (servers > 1 && growing > 0) shares[index] = std::min(shares[index], std::max<int64_t>(0, left) / growing);
      }
    }
    return shares;
  }

  // They are planned again in their order, since an engine may size itself by what the earlier ones leave.
  std::optional<std::vector<Plan>> share_out_the_rest() {
    const std::vector<int64_t> shares = equal_shares();
    std::vector<Plan> grown(plans_.size());
    for (const int64_t index : order_) give_back(index);
    for (const int64_t index : order_) {
      PlanRequest request = pinned(plans_[index]);
      request.options.utilization = requests_[index].options.utilization;
      const std::optional<Plan> roomiest = fit(std::move(request));
      if (!roomiest) return std::nullopt;
      const int64_t most = own_bytes(plans_[index]) + shares[index];
      auto plan = requests_[index].options.utilization ? roomiest : largest_within(*roomiest, most, 10);
      if (!plan) plan = largest_within(*roomiest, most, 1);
      grown[index] = plan ? std::move(*plan) : leanest(*roomiest);
      claim(index, grown[index]);
    }
    return grown;
  }

  std::optional<Plan> fit(PlanRequest request) const {
    auto plan = search_plan(std::move(request), needs_room_ ? Effort::only_room : Effort::any_fit);
    return plan && plan->fits() ? plan : std::nullopt;
  }

  template <typename Keeps>
  PlanRequest on_devices(PlanRequest request, const Keeps &keeps) const {
    std::vector<FreeDevice> free = cluster_.free_devices(/*shared=*/true);
    std::erase_if(free, [&](const FreeDevice &device) { return !keeps(device.id); });
    request.free = std::make_shared<const std::vector<FreeDevice>>(std::move(free));
    return request;
  }

  PlanRequest on_allowed(size_t index) const {
    return on_devices(requests_[index], [&](int64_t id) { return std::ranges::binary_search(allowed_[index], id); });
  }

  void claim(size_t index, const Plan &plan) {
    if (!cluster_.claim(format("{}", index), holds_of(plan, /*shared=*/true)))
      fail(Status::internal, "internal", "a plan took memory that was not free");
  }
  void take(size_t index, Plan plan) {
    claim(index, plan);
    plans_[index] = std::move(plan);
  }
  void give_back(size_t index) { cluster_.release(format("{}", index)); }

  Cluster cluster_;
  std::vector<PlanRequest> requests_;
  std::vector<std::vector<int64_t>> allowed_;
  std::vector<Plan> plans_;
  std::vector<int64_t> order_;
  bool each_fits_alone_ = true, needs_room_ = false, splits_ = false;
  int64_t tries_ = 0;
};

// The servers of one machine each take a port of their own, and each plan can be claimed beside the others.
void prepare_to_start(Packing &packing) {
  std::map<int64_t, int64_t> last_ports;
  for (const int64_t index : packing.order) {
    Plan &plan = packing.plans[static_cast<size_t>(index)];
    plan.request.options.shared = true;
    if (!plan.fits()) continue;
    int64_t &port = last_ports[plan.topology().machine_of(plan.group.placement.devices.front())];
    plan.port = port = std::max(port + 1, engine_of(plan.engine).port);
  }
}

}  // namespace

bool Packing::fits() const { return std::ranges::all_of(plans, &Plan::fits); }

std::vector<int64_t> Packing::neighbours_of(size_t index) const {
  std::vector<int64_t> neighbours;
  const RankGroup &own = plans[index].group;
  for (size_t other = 0; other < plans.size() && plans[index].fits(); ++other) {
    const auto has_it = [&](int64_t device) { return is_on(plans[other], device); };
    if (other != index && plans[other].fits() && plans[other].group.slice == own.slice &&
        std::ranges::any_of(own.placement.devices, has_it)) {
      neighbours.push_back(static_cast<int64_t>(other));
    }
  }
  return neighbours;
}

PlanReport packed_report(const Plan &plan) {
  if (plan.fits()) return {plan, details_of(plan)};
  PlanReport report = report_of(plan);
  // These were tried without the other models, or take no share of a device.
  std::erase_if(report.remedies, [](const Remedy &remedy) {
    return !remedy.hardware.empty() || text_named(remedy.options, "engine") == kGgufEngine;
  });
  return report;
}

void check_packable(const PlanRequest &request) {
  const Options &options = request.options;
  for (const std::string_view name : {"train", "disaggregate", "kv-cache-size", "nodes", "device-memory", "goal"}) {
    if (option_text(options, name))
      fail(Status::invalid_argument, "inapplicable_option", "{} does not apply to a model that is packed", name);
  }
  check_planning_options(options, OptionScope::cluster);
  if (is_offloaded(request)) {
    fail(Status::unsupported, "inapplicable_option",
         "{} would run under llama.cpp here, and only vLLM and SGLang take a share of a device", request.model->name);
  }
}

Packing pack(std::vector<PlanRequest> requests) {
  if (requests.empty()) fail(Status::invalid_argument, "no_model", "there is no model to pack");
  Packing packing = Packer(std::move(requests)).run();
  prepare_to_start(packing);
  return packing;
}

}  // namespace accelplan
