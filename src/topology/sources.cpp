#include "topology/sources.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "topology/merge.hpp"
#include "topology/read/read.hpp"
#include "topology/saved.hpp"

namespace accelplan {
namespace {

bool keeps_place(const MachineView &before, const MachineView &after) {
  return (before.name.empty() || before.name == after.name) &&
         before.devices->size() == (after.devices ? after.devices->size() : 0);
}

// A mesh holds device ids, so its view's machines must still come first.
View merge_with_meshes(std::vector<View> views) {
  std::vector<View> holders;
  std::ranges::copy_if(views, std::back_inserter(holders), [](const View &view) { return !view.meshes.empty(); });
  View merged = merge_views(std::move(views));
  for (const View &holder : holders) {
    if (std::ranges::mismatch(holder.machines, merged.machines, keeps_place).in1 != holder.machines.end()) {
      fail_at({holder.source}, Status::invalid_argument, "renumbered",
              "merging would renumber the devices of its meshes; give this description first");
    }
    merged.meshes.insert(merged.meshes.end(), holder.meshes.begin(), holder.meshes.end());
  }
  return merged;
}

}  // namespace

View view_of_bytes(const Catalog &catalog, std::string_view bytes, std::string_view source) {
  std::string converted;
  const std::string_view text = decode_text(bytes, source, converted);
  if (looks_like_saved_topology(text)) return read_saved_topology(catalog, text, source);
  return read_view(catalog, text, source);
}

std::shared_ptr<const Topology> topology_of_views(std::shared_ptr<const Catalog> catalog, std::vector<View> views) {
  if (views.empty())
    fail(Status::invalid_argument, "no_hardware", "a topology needs at least one description or machine");
  if (views.size() == 1) return build_topology(std::move(catalog), std::move(views.front()));
  for (View &view : views) spell_out_links(view);
  return build_topology(std::move(catalog), merge_with_meshes(std::move(views)));
}

}  // namespace accelplan
