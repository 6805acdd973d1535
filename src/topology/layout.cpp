#include "topology/layout.hpp"

#include <algorithm>

#include "base/fingerprint.hpp"

namespace accelplan {

Layout::Layout(std::vector<Device> devices, std::vector<DeviceLink> links, std::vector<Nic> nics)
    : devices_(std::move(devices)), links_(std::move(links)), nics_(std::move(nics)) {
  Fingerprint print;
  for (const Device &device : devices_) {
    print.add(device.type, device.memory_bytes.value_or(0), device.usable_bytes.value_or(0), device.usable_is_estimate,
              device.numa.value_or(-1), device.accelerator != nullptr ? device.accelerator->id : device.product);
    if (const auto &card = device.described) print.add(card->vendor, card->target, card->shares_host_memory);
    for (const Slice &slice : device.slices) print.add(slice.profile, slice.usable_bytes.value_or(0));
  }
  for (const auto &[a, b, link] : links_) print.add(a, b, link.type, link.lanes, link.bytes_per_s);
  for (const Nic &nic : nics_) {
    print.add(nic.name);
    for (const LinkType type : nic.links) print.add(type);
  }
  fingerprint_ = print.value();
}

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
