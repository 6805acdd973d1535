#pragma once

#include <string>
#include <string_view>

#include "topology/view.hpp"

// The saved form: what the topology command prints, and what people write by hand.
namespace accelplan {

std::string topology_to_json(const Topology &topology);

// True for text that presents itself as the saved form, whether or not it is valid.
bool looks_like_saved_topology(std::string_view bytes);

View read_saved_topology(const Catalog &catalog, std::string_view bytes, std::string_view source);

}  // namespace accelplan
