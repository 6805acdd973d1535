#include "topology/read/tenants.hpp"

#include <algorithm>

namespace accelplan {
namespace {

std::string_view namespace_of(Node object) { return object["metadata"]["namespace"].text_or("default"); }

// One that is on its way out must not pass for its successor of the same name.
bool is_leaving(Node object) { return static_cast<bool>(object["metadata"]["deletionTimestamp"]); }

void add_tenant_name(Tenant &tenant, std::string_view space, Node given) {
  std::string_view name = given.text_or("");
  if (name.starts_with(format("{}/", space))) name.remove_prefix(space.size() + 1);
  if (name.empty()) return;
  tenant.names.push_back(format("{}/{}", space, name));
  if (space == "default" && name.find('/') == std::string_view::npos) tenant.names.emplace_back(name);
}

}  // namespace

Tenant tenant_of(Node object) {
  Tenant tenant;
  if (is_leaving(object)) return tenant;
  add_tenant_name(tenant, namespace_of(object), object["metadata"]["name"]);
  add_tenant_name(tenant, namespace_of(object), object["metadata"]["annotations"]["accelplan/claim"]);
  return tenant;
}

ClaimTenants::ClaimTenants(std::span<const Node> items) {
  for (const Node item : items) {
    if (item["spec"]["resourceClaims"])
      pods_.emplace(std::pair(namespace_of(item), item["metadata"]["name"].text_or("")), item);
  }
}

Tenant ClaimTenants::of(Node claim) const {
  Tenant tenant = tenant_of(claim);
  if (is_leaving(claim)) return tenant;
  for (const Node user : claim["status"]["reservedFor"].list()) {
    const auto pod = pods_.find({namespace_of(claim), user["name"].text_or("")});
    if (pod == pods_.end()) {
      add_tenant_name(tenant, namespace_of(claim), user["name"]);
    } else {
      std::ranges::move(tenant_of(pod->second).names, std::back_inserter(tenant.names));
    }
  }
  return tenant;
}

}  // namespace accelplan
