#pragma once

#include "profile/calibration.hpp"

namespace accelplan {

// The constants of docs/engines.md. A share is of the card's or the link's own rate.
struct SpeedFit {
  static constexpr std::string_view kName = "serving_speed";

  // How a kind of card differs from NVIDIA's with HBM.
  struct CardKind {
    double read_gain = 1, flops_gain = 1, launch_cost = 1;
  };

  double read_share = 1, cache_read_share = 1, expert_read_share = 1;
  double flops_share = 1, fp8_flops_share = 1, packed_flops_share = 1, expert_flops_share = 1,
         attention_flops_share = 1;
  double tile_rows = 0;      // a product of fewer rows takes as long as one of these
  double expert_spread = 1;  // n rows touch as many experts as n^this independent ones would
  double step_seconds = 0, layer_seconds = 0, expert_layer_seconds = 0, sequence_seconds = 0;
  double ungraphed_layer_seconds = 0;                    // the least, for a step with no CUDA graph
  double request_seconds = 0, prompt_token_seconds = 0;  // in the front end
  double fabric_hop_cost = 1, pcie_hop_cost = 1, pcie_share = 1;
  double wave_share = 0, wave_batches = 0;  // of the other clients' prompts that come before one's own, and their cap
  double drain_share = 0;                   // of a request's time, that the longest ones add to the end of a test
  double pipeline_overlap = 0, draft_acceptance = 0, lookup_acceptance = 0;
  CardKind gddr, amd;
  std::vector<std::string> hbm_targets, measured_targets;
  double median_error = 0, error = 0;  // with each source left out: of half of the runs, and of nine in ten

  void read(Row &row) {
    row("read_share", read_share)("cache_read_share", cache_read_share)("expert_read_share", expert_read_share);
    row("flops_share", flops_share)("fp8_flops_share", fp8_flops_share)("packed_flops_share", packed_flops_share);
    row("expert_flops_share", expert_flops_share)("attention_flops_share", attention_flops_share);
    row("tile_rows", tile_rows)("expert_spread", expert_spread)("step_s", step_seconds)("layer_s", layer_seconds);
    row("expert_layer_s", expert_layer_seconds)("sequence_s", sequence_seconds);
    row("ungraphed_layer_s", ungraphed_layer_seconds)("drain_share", drain_share);
    row("request_s", request_seconds)("prompt_token_s", prompt_token_seconds);
    row("fabric_hop_cost", fabric_hop_cost);
    row("pcie_hop_cost", pcie_hop_cost)("pcie_share", pcie_share);
    row("wave_share", wave_share)("wave_batches", wave_batches)("pipeline_overlap", pipeline_overlap);
    row("draft_acceptance", draft_acceptance)("lookup_acceptance", lookup_acceptance);
    row("gddr_read_gain", gddr.read_gain)("gddr_flops_gain", gddr.flops_gain);
    row("amd_read_gain", amd.read_gain)("amd_launch_cost", amd.launch_cost);
    row("hbm_targets", hbm_targets)("measured_targets", measured_targets);
    row("median_error", median_error)("error", error);
  }
};

}  // namespace accelplan
