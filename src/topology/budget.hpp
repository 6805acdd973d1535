#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/units.hpp"

namespace accelplan {

// Counts what a short text stands for (a host list, a count of cards, one description of many machines) against the
// limits, before the memory is spent.
class ExpansionBudget {
 public:
  void spend_machines(int64_t count, Location where) { spend(machines_, count, limits::kDevices, "machines", where); }
  void spend_devices(int64_t count, Location where) { spend(devices_, count, limits::kDevices, "devices", where); }
  void spend_links(int64_t count, Location where) { spend(links_, count, kLinks, "links", where); }
  void spend_text(int64_t size, Location where) { spend(text_, size, limits::kInputBytes, "bytes of names", where); }

 private:
  // Enough for the most devices, in machines of 16.
  static constexpr int64_t kLinks = 8 * limits::kDevices;

  static void spend(int64_t &spent, int64_t count, int64_t limit, std::string_view what, Location where) {
    if (count > limit - spent) {
      fail_at(where, Status::limit, "too_large", "this expands to more than the limit of {} {}", format_count(limit),
              what);
    }
    spent += count;
  }

  int64_t machines_ = 0, devices_ = 0, links_ = 0, text_ = 0;
};

}  // namespace accelplan
