// Apple's chips, whose GPU works in the machine's own memory.
#include <array>

#include "base/text.hpp"
#include "base/units.hpp"
#include "topology/probe/probe.hpp"

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

namespace accelplan {

View view_of_mac(const Catalog &catalog, const MacFacts &mac) {
  if (!mac.chip.starts_with("Apple "))
    fail(Status::unavailable, "no_driver", "{} is not one of Apple's chips", quote(mac.chip));
  DeviceView device{.type = DeviceType::gpu,
                    .size_is_named = true,
                    .product = mac.chip,
                    .vendor = "Apple",
                    .shares_host_memory = true};
  for (const Accelerator *size : catalog.accelerators_of_model(TypedName(mac.chip))) {
    if (size->marketed_gb == static_cast<double>(mac.memory_bytes) / kGiB) device.accelerator = size;
  }
  if (mac.wired_limit_bytes > 0) {
    device.usable_bytes = std::min(mac.wired_limit_bytes, mac.memory_bytes);
  } else if (device.accelerator == nullptr) {
    // The least share that Metal is known to allow.
    device.usable_bytes = mac.memory_bytes / 3 * 2;
    device.usable_is_estimate = true;
  }
  return {.source = "this machine", .machines = {{.devices = std::vector{std::move(device)}}}};
}

std::optional<MacFacts> ask_mac() {
#ifdef __APPLE__
  // A number that is narrower than 64 bits fills the low bytes, and one that is missing stays 0.
  const auto ask = [](const char *name, auto value) {
    size_t size = sizeof(value);
    ::sysctlbyname(name, &value, &size, nullptr, 0);
    return value;
  };
  auto chip = ask("machdep.cpu.brand_string", std::array<char, 256>{});
  chip.back() = '\0';
  return MacFacts{chip.data(), ask("hw.memsize", int64_t{0}), ask("iogpu.wired_limit_mb", int64_t{0}) * kMiB};
#else
  return std::nullopt;
#endif
}

}  // namespace accelplan
