#include "topology/sources.hpp"

#include "topology/merge.hpp"
#include "topology/read/read.hpp"
#include "topology/saved.hpp"

namespace accelplan {

View view_of_bytes(const Catalog &catalog, std::string_view bytes, std::string_view source) {
  if (looks_like_saved_topology(bytes)) return read_saved_topology(catalog, bytes, source);
  return read_view(catalog, bytes, source);
}

std::shared_ptr<const Topology> topology_of_views(std::shared_ptr<const Catalog> catalog, std::vector<View> views) {
  if (views.empty()) fail(Status::invalid_argument, "no_hardware", "a topology needs at least one view or machine");
  if (views.size() == 1) return build_topology(std::move(catalog), std::move(views.front()));
  for (View &view : views) spell_out_links(view);
  return build_topology(std::move(catalog), merge_views(std::move(views)));
}

}  // namespace accelplan
