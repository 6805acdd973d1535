#pragma once

#include "plan/traffic.hpp"
#include "serve/traffic/step_cost.hpp"

namespace accelplan {

struct LatencyLimits {
  double ttft_s = HUGE_VAL, tpot_s = HUGE_VAL;

  static LatencyLimits of(const Options &options) {
    // An answer of one token has no time between tokens.
    return {options.ttft.value_or(HUGE_VAL), options.output_tokens == 1 ? HUGE_VAL : options.tpot.value_or(HUGE_VAL)};
  }
  bool operator==(const LatencyLimits &) const = default;
  bool allow(const LoadPoint &point) const { return point.ttft_s <= ttft_s && point.tpot_s <= tpot_s; }
};

// How the engine's scheduler behaves under load, in closed form. Loads and results are of all the mesh's replicas.
class LoadModel {
 public:
  LoadModel(const Workload &workload, const ServingMemory &memory, const RankPlacement &placement,
            const RequestShape &request);

  // Each client sends a request as soon as its last one is answered. `requests` is how many are sent in all.
  LoadPoint with_clients(double clients, double requests = HUGE_VAL) const;
  // Requests arrive at random. Beyond what the replicas can take, the result is of their most.
  LoadPoint at_rate(double rate, double requests = HUGE_VAL) const;

  // The heaviest load within the limits at which no client waits for room; 0 when one request alone misses them.
  double most_clients(const LatencyLimits &limits) const;
  double most_rate(const LatencyLimits &limits) const;

  // The most sequences that run at once.
  double batch() const { return batch_ * replicas_; }
  // Whether the engine's settings hold that below what the pool could take.
  bool is_held_by_settings() const { return is_held_by_settings_; }

 private:
  // Seconds, beside some sequences that decode.
  struct PromptCost {
    double own = 0;    // from its first step to its first token
    double stall = 0;  // that it adds for everyone else, when it shares its steps with other prompts
    double lone_stall = 0;
  };
  PromptCost prompt_cost(double decoding, double together) const;
  // Of random arrivals that keep so many sequences decoding on a replica.
  LoadPoint with_decoding(double decoding) const;
  LoadPoint finished(double rate, double ttft_s, double tpot_s, double ttft_p99_s) const;

  const SpeedFit &fit_ = calibration<SpeedFit>();
  StepCost cost_;
  double replicas_, stages_, budget_;
  double prompt_tokens_, later_tokens_, rows_, tokens_per_step_ = 1, steps_ = 0, front_end_s_;
  double batch_ = 1;
  bool mixes_prompts_, is_held_by_settings_ = false;
};

}  // namespace accelplan
