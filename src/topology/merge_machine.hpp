#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topology/view.hpp"

// Merging what two sources say about one machine.
namespace accelplan {

enum class Fact : uint8_t { path, instance, count, cards, memory, uuids, numa, slices, links };

// A machine, and the source that first gave each kind of fact about it.
struct SourcedMachine {
  SourcedMachine(MachineView view, const std::string &source);
  const std::string &source_of(Fact fact) const { return *sources[static_cast<size_t>(fact)]; }

  MachineView machine;
  std::array<const std::string *, static_cast<size_t>(Fact::links) + 1> sources;
};

// `ours` and `theirs` each complete "SOURCE has ...".
struct Conflict {
  Fact our_fact, their_fact;
  std::string ours, theirs;
};

std::optional<Conflict> find_conflict(const MachineView &ours, const MachineView &theirs);

// For machines that are not in conflict.
void merge_machine(SourcedMachine &ours, SourcedMachine theirs, std::vector<std::string> &warnings);

// As nvidia-smi would: "NV12", "PIX".
std::string describe_link(const Link &link);

}  // namespace accelplan
