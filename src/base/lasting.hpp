#pragma once

#include <atomic>
#include <memory>

namespace accelplan {

struct LastingValue {
  virtual ~LastingValue() = default;
  const LastingValue *older = nullptr;
};

// Takes ownership until dlclose().
void keep_until_unload(LastingValue *value) noexcept;

// What `build()` gives, built on first use and shared by all threads: lasting<read_profiles>().
//
// It stands in for a function's static variable, whose lock a fork() could leave held, and which exit() would destroy
// under threads that still work. Threads that ask at the same moment each build the value, and one copy is kept.
template <auto build>
const auto &lasting() {
  struct Built : LastingValue {
    const decltype(build()) value = build();
  };
  static constinit std::atomic<const Built *> kept = nullptr;
  const Built *known = kept.load(std::memory_order_acquire);
  if (known == nullptr) [[unlikely]] {
    auto fresh = std::make_unique<Built>();
    if (kept.compare_exchange_strong(known, fresh.get(), std::memory_order_acq_rel)) {
      known = fresh.get();
      keep_until_unload(fresh.release());
    }
  }
  return known->value;
}

}  // namespace accelplan
