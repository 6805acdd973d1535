#pragma once

#include <cstdint>

#include "base/error.hpp"

namespace accelplan {

[[noreturn]] inline void fail_overflow() { fail(Status::limit, "overflow", "a size does not fit in 64 bits"); }

template <typename... More>
int64_t checked_add(int64_t a, int64_t b, More... more) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail_overflow();
  if constexpr (sizeof...(more) > 0) return checked_add(sum, more...);
  return sum;
}

template <typename... More>
int64_t checked_mul(int64_t a, int64_t b, More... more) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail_overflow();
  if constexpr (sizeof...(more) > 0) return checked_mul(product, more...);
  return product;
}

// Truncates toward zero.
inline int64_t checked_integer(double value) {
  if (!(value >= -0x1p63 && value < 0x1p63)) fail_overflow();
  return static_cast<int64_t>(value);
}

// For a non-negative count and a positive divisor.
constexpr int64_t ceil_div(int64_t count, int64_t divisor) { return count / divisor + (count % divisor != 0 ? 1 : 0); }

inline int64_t round_up(int64_t count, int64_t multiple) { return checked_mul(ceil_div(count, multiple), multiple); }

}  // namespace accelplan
