#pragma once

#include <optional>
#include <span>

#include "topology/merge_machine.hpp"

// The links' part in merging two views of one machine. Both have their links in order, and their devices alike.
namespace accelplan {

std::optional<Conflict> find_link_conflict(const MachineView &ours, const MachineView &theirs);

void merge_links(SourcedMachine &ours, SourcedMachine &theirs, std::vector<std::string> &warnings);

// Puts each link's lower end first, and the links in the order of their ends.
void sort_links(std::vector<LinkView> &links);

}  // namespace accelplan
