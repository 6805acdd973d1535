#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <type_traits>

namespace accelplan {

// A hash of some numbers and texts, mixed well enough that equal hashes may stand for equal values. It is never saved.
class Fingerprint {
 public:
  template <typename... Values>
  void add(const Values &...values) {
    (mix(values), ...);
  }
  uint64_t value() const { return value_; }

 private:
  template <typename Value>
  void mix(const Value &value) {
    if constexpr (std::is_convertible_v<Value, std::string_view>) {
      mix(std::hash<std::string_view>()(value));
    } else {
      value_ = (value_ ^ static_cast<uint64_t>(value)) * 0x9e3779b97f4a7c15U + 1;
      value_ ^= value_ >> 32;
    }
  }

  uint64_t value_ = 0;
};

}  // namespace accelplan
