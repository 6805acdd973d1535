#include "topology/read/tenants.hpp"

namespace accelplan {

Tenant tenant_of(Node object) {
  Tenant tenant;
  const Node metadata = object["metadata"];
  // One that is on its way out must not pass for its successor of the same name.
  if (metadata["deletionTimestamp"]) return tenant;
  const std::string_view space = metadata["namespace"].text_or("default");
  const auto add = [&](Node name) {
    if (!name) return;
    tenant.names.push_back(format("{}/{}", space, name.text()));
    if (space == "default") tenant.names.emplace_back(name.text());
  };
  add(metadata["name"]);
  add(metadata["annotations"]["accelplan/claim"]);
  for (const Node user : object["status"]["reservedFor"].list()) add(user["name"]);
  return tenant;
}

}  // namespace accelplan
