#pragma once

#include <cstdint>

#include "train/job.hpp"

// What a decoder layer keeps for the backward pass. docs/training.md gives the formulas.
namespace accelplan {

// A layer as its activations see it, on one rank after tp and ep.
struct LayerShape {
  // Elements for each token.
  double rms_norms = 0, layer_norms = 0;  // of the residual stream, which only sequence parallelism splits
  double inner_norms = 0;                 // of heads and latents
  double branches = 0;                    // that read the stream: attention, a mixer, an MLP
  double queries = 0, keys = 0;           // the values are as wide as the keys
  double attention_extra = 0;             // gates and latents
  double mixer = 0, mixer_state = 0;
  double mlp = 0, experts = 0;    // inner widths; the second of all the experts that a token visits
  double routed = 0, scores = 0;  // the copies of a token that go to experts, and the router's outputs
  bool is_gated = false;
  // Inputs that a trained weight or an adapter needs for its gradient, outside the routed experts.
  double trained_inputs = 0;    // summed over the modules
  double trained_product = 0;   // of those, the MLP's product
  double trained_result = 0;    // and attention's result
  double trained_branches = 0;  // a count

  // Elements of the weights.
  double projections = 0, expert_matrices = 0;
  double largest_projection = 0;
  bool expands_experts = false;                // they are quantized
  double mlp_matrices = 0, down_matrices = 0;  // with the routed experts'
};

LayerShape layer_shape(const TrainingJob &job, const TrainingLayout &layout, const Block &block);

// Bytes for each token, on one rank.
struct LayerActivations {
  double kept = 0;  // from the forward pass to the backward pass
  // All that the layer holds, gradients of activations included, as its backward pass goes through:
  double at_mlp = 0, at_attention = 0, at_input = 0;
};

LayerActivations layer_activations(const TrainingJob &job, const TrainingLayout &layout, const LayerShape &shape);

// Bytes for each token that the final norm keeps, with the head's input.
double final_norm_bytes(const TrainingJob &job, const TrainingLayout &layout);

}  // namespace accelplan
