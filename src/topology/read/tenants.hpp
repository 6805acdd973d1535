#pragma once

#include <map>
#include <span>

#include "base/document.hpp"
#include "topology/topology.hpp"

namespace accelplan {

// A pod or a ResourceClaim goes by NAMESPACE/NAME, and by its annotation accelplan/claim in that namespace. In the
// default namespace, a name alone does too.
Tenant tenant_of(Node object);

// A ResourceClaim also goes by the names of the pods that it is reserved for.
class ClaimTenants {
 public:
  explicit ClaimTenants(std::span<const Node> items);
  Tenant of(Node claim) const;

 private:
  std::map<std::pair<std::string_view, std::string_view>, Node> pods_;  // by namespace and name
};

}  // namespace accelplan
