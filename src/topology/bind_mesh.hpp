#pragma once

#include "mesh/mesh.hpp"
#include "topology/topology.hpp"

namespace accelplan {

// The mesh, whose ids are the topology's, with the topology's devices, links and machines in place of its records.
Mesh bind_mesh(const Mesh &mesh, const Topology &topology);

}  // namespace accelplan
