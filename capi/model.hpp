#pragma once

#include <memory>

#include "accelplan/model.h"
#include "model/builder.hpp"
#include "model/inventory.hpp"

struct accelplan_model {
  std::shared_ptr<const accelplan::Model> model;
};

struct accelplan_model_builder {
  accelplan::ModelBuilder files;
};
