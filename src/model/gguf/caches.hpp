#pragma once

#include "model/gguf/header.hpp"
#include "model/inventory.hpp"

namespace accelplan {

// Gives each layer of a model, whose tensors are in place, its heads and the caches that llama.cpp keeps for it.
void add_gguf_caches(Model &model, const GgufHeader &header);

// By the start of its name.
bool has_tensor(const Block &block, std::string_view start);

}  // namespace accelplan
