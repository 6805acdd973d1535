#include "serve/speed.hpp"

#include <algorithm>

namespace accelplan {
namespace {

RequestShape request_of(const Workload &workload) {
  const Options &options = workload.options();
  if (workload.has_traffic()) return {*options.input_tokens, *options.output_tokens, options.cached_share.value_or(0)};
  return {ceil_div(workload.context(), 2), std::max<int64_t>(2, workload.context() / 8)};
}

// Whether the runs that were fitted have its kind of card, mesh and work.
bool is_like_measured_runs(const Workload &workload, const ServingMemory &memory, const RankPlacement &placement) {
  const Options &options = workload.options();
  const MeshAxes &mesh = memory.mesh();
  const RankMemory &device = memory.stages().front().memory;
  const Topology &topology = *placement.topology;
  const bool is_plain = !workload.drafter() && !workload.role() && !options.adapters && !(options.cached_share > 0) &&
                        !(options.cpu_offload > 0) && workload.dcp() == 1 &&
                        !workload.kernels().has(Effect::attended_tokens);
  return is_plain && mesh.pp == 1 && (!workload.has_experts() || workload.expert_ranks(mesh) == mesh.tp) &&
         topology.machine_of(placement.devices.front()) ==
             topology.machine_of(placement.devices[static_cast<size_t>(mesh.tp - 1)]) &&
         device.card_share == 1 &&
         std::ranges::count(calibration<SpeedFit>().measured_targets, device.accelerator->target) > 0;
}

}  // namespace

ServingSpeed::ServingSpeed(const Workload &workload, const ServingMemory &memory, const RankPlacement &placement,
                           bool knows_flops)
    : options_(workload.options()),
      request_(request_of(workload)),
      load_(workload, memory, placement, request_),
      knows_flops_(knows_flops),
      is_measured_(knows_flops && is_like_measured_runs(workload, memory, placement)) {}

std::optional<ServingSpeed> ServingSpeed::of(const Workload &workload, const ServingMemory &memory,
                                             const RankPlacement &placement) {
  const auto all_know = [&](std::optional<double> Accelerator::*rate) {
    return std::ranges::all_of(memory.stages(), [&](const StageLedger &stage) {
      return stage.memory.accelerator != nullptr && (stage.memory.accelerator->*rate).has_value();
    });
  };
  const bool knows_flops = all_know(&Accelerator::fp16_flops);
  if (!all_know(&Accelerator::memory_bytes_per_s) || (workload.has_traffic() && !knows_flops) ||
      placement.devices.empty() || !workload.model().generates || workload.model().is_only_a_size()) {
    return std::nullopt;
  }
  return ServingSpeed(workload, memory, placement, knows_flops);
}

LoadPoint ServingSpeed::as_asked() const {
  const double requests = options_.requests ? static_cast<double>(*options_.requests) : HUGE_VAL;
  return options_.rate ? load_.at_rate(*options_.rate, requests)
                       : load_.with_clients(static_cast<double>(options_.concurrency.value_or(1)), requests);
}

Speed ServingSpeed::speed() const {
  const LoadPoint point = as_asked();
  const auto output = static_cast<double>(request_.output);
  Speed speed{.total_tokens_per_s = point.requests_per_s * output, .decode_tokens_per_s = 1 / point.tpot_s};
  speed.peak_tokens_per_s =
      std::max(speed.total_tokens_per_s, load_.with_clients(load_.batch()).requests_per_s * output);
  speed.prompt_tokens = request_.input;
  if (knows_flops_) speed.first_token_s = load_.with_clients(1).ttft_s;
  if (is_measured_) {
    speed.decode_median_error = calibration<SpeedFit>().median_error;
    speed.error = calibration<SpeedFit>().error;
  }
  return speed;
}

Traffic ServingSpeed::traffic() const {
  const auto most_within = [&](const LatencyLimits &limits) {
    if (options_.rate) return load_.most_rate(limits);
    const double clients = load_.most_clients(limits);
    return clients > 0 ? load_.with_clients(clients).requests_per_s : 0;
  };
  const LatencyLimits limits = LatencyLimits::of(options_);
  const double peak = most_within({});
  Traffic traffic{as_asked(), limits == LatencyLimits{} ? peak : most_within(limits), peak};
  // A queue of clients keeps the batch a little fuller still.
  if (limits.allow(traffic)) traffic.max_requests_per_s = std::max(traffic.max_requests_per_s, traffic.requests_per_s);
  if (is_measured_) traffic.error = calibration<SpeedFit>().error;
  return traffic;
}

std::vector<LoadPoint> ServingSpeed::curve() const {
  constexpr int kPoints = 12;
  std::vector<LoadPoint> curve;
  const double most_rate = load_.most_rate({});
  for (int i = 1; i <= kPoints; ++i) {
    const double share = static_cast<double>(i) / kPoints;
    curve.push_back(options_.rate ? load_.at_rate(share * most_rate)
                                  : load_.with_clients(std::pow(load_.batch(), (i - 1.0) / (kPoints - 1))));
  }
  return curve;
}

}  // namespace accelplan
