#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "topology/topology.hpp"

namespace accelplan {

struct PlaceRequest {
  int64_t count = 0;
  int64_t per_machine = 0;   // 0 for any number
  int64_t memory_bytes = 0;  // that each device must have free
  std::span<const int64_t> required;
};

struct Placement {
  bool placed = false;
  bool optimal = true;  // the answer, yes or no, is proven
  // The slowest link runs from the device at this position of the ring to the next. -1 without links.
  int64_t limiting_position = -1;
  Link limiting_link;
};

// Throws for a request that makes no sense, as against one that cannot be met.
void check_request(const Topology &topology, const PlaceRequest &request);

// Places a checked request among `free`, and on success fills `ring`, which has `request.count` ids unless
// fewer than that are free. It allocates nothing when all of `free` are in one machine.
Placement place_among(const Topology &topology, std::span<const int64_t> free, const PlaceRequest &request,
                      std::span<int64_t> ring);

// Sets the limiting link of a placement whose ring is complete.
void find_limiting_link(const Topology &topology, std::span<const int64_t> ring, Placement &placement);

// Builds the tables that placing would otherwise build on first use, as far as that is quick.
void prepare_for_placing(const Topology &topology);

// Places a request and describes the answer.
std::string placement_to_json(const Topology &topology, std::span<const int64_t> free, const PlaceRequest &request);

}  // namespace accelplan
