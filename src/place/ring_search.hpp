#pragma once

#include <array>
#include <bitset>
#include <cstdint>

#include "place/link_tables.hpp"

namespace accelplan {

// The devices that a search chooses among, numbered from 0. Its arrays are on the stack, which bounds their size.
struct SearchSpace {
  static constexpr int32_t kMost = 1024;
  using Set = std::bitset<kMost>;
  using List = std::array<int16_t, kMost>;

  int32_t level(int32_t a, int32_t b) const { return tables.level(devices[a], devices[b]); }
  int32_t score(int32_t a, int32_t b) const { return tables.score(devices[a], devices[b]); }

  const LinkTables &tables;
  int32_t size = 0;
  List devices;        // their indices in the machine, ascending
  List earlier_twins;  // the one before that is interchangeable with each, or -1
};

enum class RingFound : uint8_t { yes, no, gave_up };

// Looks for a ring of `count` allowed devices that holds the required ones and has no link below `level`. Each link
// that it looks at costs one of `steps`.
RingFound find_ring(const SearchSpace &space, SearchSpace::Set allowed, const SearchSpace::Set &required, int32_t count,
                    int32_t level, int64_t &steps, SearchSpace::List &ring);

}  // namespace accelplan
