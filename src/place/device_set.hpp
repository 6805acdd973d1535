#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "base/limits.hpp"

namespace accelplan {

// Some of one machine's devices, by their index in it. It lives on the stack, and touches only the words it needs.
class DeviceSet {
 public:
  explicit DeviceSet(int64_t devices) : used_(static_cast<int32_t>(devices / 64) + 1) {
    words_[0] = 0;
    if (used_ > 1) std::fill_n(words_.begin(), used_, 0);
  }
  DeviceSet(const DeviceSet &other) { *this = other; }
  DeviceSet &operator=(const DeviceSet &other) {
    if (this == &other) return *this;
    used_ = other.used_;
    std::copy_n(other.words_.begin(), used_, words_.begin());
    return *this;
  }

  void add(int64_t index) { words_[index >> 6] |= uint64_t{1} << (index & 63); }
  void remove(int64_t index) { words_[index >> 6] &= ~(uint64_t{1} << (index & 63)); }
  bool has(int64_t index) const { return ((words_[index >> 6] >> (index & 63)) & 1) != 0; }
  // Devices 0 to 31.
  uint32_t low_mask() const { return static_cast<uint32_t>(words_[0]); }

  int32_t count() const {
    int32_t total = 0;
    for (int32_t word = 0; word < used_; ++word) total += std::popcount(words_[word]);
    return total;
  }
  bool includes(const DeviceSet &other) const {
    for (int32_t word = 0; word < used_; ++word) {
      if ((other.words_[word] & ~words_[word]) != 0) return false;
    }
    return true;
  }
  bool operator==(const DeviceSet &other) const {
    return used_ == other.used_ && std::equal(words_.begin(), words_.begin() + used_, other.words_.begin());
  }

  // In ascending order.
  template <typename Visit>
  void for_each(const Visit &visit) const {
    for (int32_t word = 0; word < used_; ++word) {
      for (uint64_t rest = words_[word]; rest != 0; rest &= rest - 1) visit(word * 64 + std::countr_zero(rest));
    }
  }

 private:
  int32_t used_;
  std::array<uint64_t, limits::kDevicesPerMachine / 64 + 1> words_;
};

}  // namespace accelplan
