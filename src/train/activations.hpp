#pragma once

#include <cstdint>

#include "train/job.hpp"

// What a decoder layer keeps for the backward pass. docs/training-memory.md gives the formulas.
namespace accelplan {

// Bytes for each token, on one rank.
struct LayerActivations {
  double kept = 0;     // from the forward pass to the backward pass
  double working = 0;  // the most that the layer's own backward pass holds, with what it kept and recomputes
};

LayerActivations layer_activations(const TrainingJob &job, const TrainingLayout &layout, const Block &block);

}  // namespace accelplan
