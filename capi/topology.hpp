#pragma once

#include <memory>
#include <vector>

#include "accelplan/topology.h"
#include "topology/topology.hpp"
#include "topology/view.hpp"

struct accelplan_topology {
  std::shared_ptr<const accelplan::Topology> value;
};

struct accelplan_topology_builder {
  std::shared_ptr<const accelplan::Catalog> catalog;
  std::vector<accelplan::View> views;
  accelplan::View from_code;
};

namespace accelplan::capi {

// A handle for the caller, ready to place on.
accelplan_topology *topology_handle(std::shared_ptr<const Topology> topology);

}  // namespace accelplan::capi
