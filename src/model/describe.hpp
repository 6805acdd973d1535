#pragma once

#include <string>

#include "base/json_writer.hpp"
#include "model/inventory.hpp"

namespace accelplan {

// The members of data/schemas/model.json, all but "schema".
void write_model_fields(JsonWriter &json, const Model &model);

std::string model_to_json(const Model &model);

}  // namespace accelplan
