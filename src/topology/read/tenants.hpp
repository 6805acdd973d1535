#pragma once

#include "base/document.hpp"
#include "topology/topology.hpp"

namespace accelplan {

// A pod or a ResourceClaim goes by NAMESPACE/NAME, and by its annotation accelplan/claim in that namespace. A
// ResourceClaim also goes by the pods that it is reserved for. In the default namespace, a name alone does too.
Tenant tenant_of(Node object);

}  // namespace accelplan
