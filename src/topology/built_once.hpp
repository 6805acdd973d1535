#pragma once

#include <atomic>
#include <memory>

namespace accelplan {

// A value derived from an immutable owner, built when first asked for. It takes no lock, so a fork() cannot leave one
// held: threads that ask at the same moment each build it, and one copy is kept. T may be incomplete for the owner.
template <typename T>
class BuiltOnce {
 public:
  BuiltOnce() = default;
  BuiltOnce(const BuiltOnce &) = delete;
  BuiltOnce &operator=(const BuiltOnce &) = delete;
  ~BuiltOnce() {
    if (const T *value = value_.load(std::memory_order_acquire)) release_(value);
  }

  template <typename Owner>
  const T &get(const Owner &owner) const {
    const T *value = value_.load(std::memory_order_acquire);
    if (value != nullptr) [[likely]] {
      return *value;
    }
    auto built = std::make_unique<const T>(owner);
    if (!value_.compare_exchange_strong(value, built.get(), std::memory_order_acq_rel)) return *value;
    release_ = [](const T *owned) { delete owned; };
    return *built.release();
  }

 private:
  mutable std::atomic<const T *> value_ = nullptr;
  mutable void (*release_)(const T *) = nullptr;
};

}  // namespace accelplan
