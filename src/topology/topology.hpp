#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.hpp"
#include "topology/layout.hpp"

namespace accelplan {

struct Machine {
  std::string name;
  int32_t layout = 0;
  std::vector<std::string> path;       // network domains, outermost first
  const Instance *instance = nullptr;  // when the machine is known to be one
  bool schedulable = true;             // false when cordoned, drained or down
  // Each is empty, or has an entry for every device.
  std::vector<std::string> uuids;
  std::vector<std::optional<int64_t>> used_bytes;
  std::vector<bool> allocated;  // given to another job by the scheduler
};

// A few layouts and many machines. Device ids count through the machines in order. Immutable.
class Topology {
 public:
  // An instance, several, or cards in one machine: "4xp5.48xlarge", "H100:8", "RTX_4090+RTX_3090".
  static std::shared_ptr<const Topology> from_name(std::shared_ptr<const Catalog> catalog, std::string_view name);

  const std::shared_ptr<const Catalog> &catalog() const;
  std::span<const std::shared_ptr<const Layout>> layouts() const;
  std::span<const Machine> machines() const;
  const Layout &layout_of(int64_t machine) const;

  int64_t device_count() const;
  int64_t first_device(int64_t machine) const;
  int64_t machine_of(int64_t device) const;
  const Device &device(int64_t id) const;

  std::span<const std::string> warnings() const;

  // This one-machine topology, `count` times over, sharing its layout.
  std::shared_ptr<const Topology> repeated(int64_t count) const;
  std::shared_ptr<const Topology> with_device_memory(int64_t usable_bytes) const;
};

}  // namespace accelplan
