#include "serve/traffic/sizing.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace accelplan {

ServerCount count_servers(const Options &options, const LoadModel &server, int64_t least, int64_t most) {
  // The searches for a load end within their precision of it, so a count on the edge is tried as its plan will be.
  constexpr double kEdge = 1.0005;
  const LatencyLimits limits = LatencyLimits::of(options);
  const double each = options.rate ? server.most_rate(limits) : server.most_clients(limits);
  const double load = options.rate.value_or(static_cast<double>(options.concurrency.value_or(1)));
  const auto is_enough = [&](double count) {
    if (count * each * kEdge < load || count * each > load * kEdge) return count * each > load;
    if (!options.rate) return load <= count * server.batch() && limits.allow(server.with_clients(load / count));
    return load <= count * server.most_rate({}) && limits.allow(server.at_rate(load / count));
  };
  double servers = each > 0 ? std::ceil(load / (each * kEdge)) : 0;
  while (each > 0 && servers < static_cast<double>(most) && !is_enough(servers)) ++servers;
  servers = std::clamp(servers, static_cast<double>(least), static_cast<double>(most));
  return {.servers = static_cast<int64_t>(servers),
          .is_enough = is_enough(servers),
          .capacity = servers * each,
          .is_held_by_settings = server.is_held_by_settings()};
}

std::optional<Reason> traffic_shortfall(const Options &options, const std::optional<Traffic> &traffic) {
  constexpr int kDigits = 3;  // to tell a near miss from its limit
  if (!options.rate && !options.ttft && !options.tpot) return std::nullopt;
  if (!traffic) return Reason{options.rate ? "rate" : "latency", "the speed of this model on these cards is not known"};
  if (traffic->max_requests_per_s == 0) {
    return Reason{"latency", "even one request alone is slower than the limits, so more replicas would not help"};
  }
  if (options.rate > traffic->peak_requests_per_s) {
    return Reason{
        "rate", format("it takes at most {} requests a second, of the {} asked",
                       format_rounded(traffic->peak_requests_per_s, kDigits), format_rounded(*options.rate, kDigits))};
  }
  const LatencyLimits limits = LatencyLimits::of(options);
  if (limits.allow(*traffic)) return std::nullopt;
  const bool is_first = traffic->ttft_s > limits.ttft_s;
  return Reason{"latency",
                format("{} takes {}, over the limit of {}", is_first ? "the first token" : "each output token",
                       format_seconds(is_first ? traffic->ttft_s : traffic->tpot_s, kDigits),
                       format_seconds(is_first ? limits.ttft_s : limits.tpot_s, kDigits))};
}

}  // namespace accelplan
