#include "topology/layout.hpp"

#include <algorithm>

namespace accelplan {

const Link &Layout::link(int64_t a, int64_t b) const {
  static constexpr Link kUnrecorded;
  if (a > b) std::swap(a, b);
  const int64_t count = std::ssize(devices_);
  if (std::ssize(links_) == count * (count - 1) / 2) return links_[a * (2 * count - a - 1) / 2 + (b - a - 1)].link;
  const auto ends = [](const DeviceLink &link) { return std::pair<int64_t, int64_t>(link.a, link.b); };
  const auto found = std::ranges::lower_bound(links_, std::pair(a, b), {}, ends);
  return found != links_.end() && ends(*found) == std::pair(a, b) ? found->link : kUnrecorded;
}

}  // namespace accelplan
