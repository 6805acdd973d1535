#pragma once

#include "model/gguf/header.hpp"
#include "model/inventory.hpp"

namespace accelplan {

// Refuses a model that lacks a layer, or a tensor that the rest of its layer needs. Its caches must have been read.
void refuse_missing_tensors(const Model &model, const GgufHeader &header);

}  // namespace accelplan
