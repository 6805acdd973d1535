#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

namespace accelplan {

// Numbers at most `most` names in the order met. The names must outlive it. std::unordered_map, with its node for each
// name, takes longer than parsing the file that holds them.
class NameNumbers {
 public:
  explicit NameNumbers(size_t most) : slots_(std::bit_ceil(2 * most)) { names_.reserve(most); }

  uint32_t of(std::string_view name) {
    const size_t hash = std::hash<std::string_view>()(name);
    const auto check = static_cast<uint32_t>(hash >> (std::numeric_limits<size_t>::digits - 32)) | 1U;
    for (size_t at = hash;; ++at) {
      Slot &slot = slots_[at & (slots_.size() - 1)];
      if (slot.check == 0) {
        slot = {check, static_cast<uint32_t>(names_.size())};
        names_.push_back(name);
        return slot.number;
      }
      if (slot.check == check && names_[slot.number] == name) return slot.number;
    }
  }

  // False when the name was met before.
  bool add(std::string_view name) {
    const size_t known = names_.size();
    return of(name) == known;
  }

 private:
  struct Slot {
    uint32_t check = 0, number = 0;
  };
  std::vector<Slot> slots_;
  std::vector<std::string_view> names_;
};

}  // namespace accelplan
