#include "base/lasting.hpp"

#include <cstdlib>
#include <utility>

namespace accelplan {
namespace {

constinit std::atomic<const LastingValue *> newest_lasting = nullptr;
constinit std::atomic<bool> is_exiting = false;

// exit() runs the atexit() handlers before this function, and dlclose() runs them after it, which tells the two apart.
[[gnu::destructor]] void release_lasting_values() {
  if (is_exiting) return;
  for (const LastingValue *value = newest_lasting; value != nullptr;) delete std::exchange(value, value->older);
}

}  // namespace

void keep_until_unload(LastingValue *value) noexcept {
  while (!newest_lasting.compare_exchange_weak(value->older, value)) continue;
  if (value->older == nullptr) std::atexit([] { is_exiting = true; });
}

}  // namespace accelplan
