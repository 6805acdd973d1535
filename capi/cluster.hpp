#pragma once

#include <memory>

#include "accelplan/cluster.h"
#include "place/cluster.hpp"

struct accelplan_cluster {
  std::unique_ptr<accelplan::Cluster> value;
};
