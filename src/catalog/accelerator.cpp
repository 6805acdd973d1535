#include "catalog/accelerator.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/checked.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "profile/calibration.hpp"

namespace accelplan {
namespace {

// What a driver keeps of a card's total.
struct DriverReserveFit {
  static constexpr std::string_view kName = "driver_reserve";
  int64_t fixed = 0, per_mille = 0;

  void read(Row &row) { row("fixed_mib", fixed)("per_mille", per_mille); }
};

int64_t less_driver_reserve(int64_t total_bytes) {
  const DriverReserveFit &fit = calibration<DriverReserveFit>();
  return std::max<int64_t>(0, total_bytes - fit.fixed - total_bytes / 1000 * fit.per_mille) / kMiB * kMiB;
}

int64_t estimate_from_total(const Accelerator &card, int64_t total_bytes) {
  // ROCm hands the whole total to the runtime.
  return card.vendor == "AMD" ? total_bytes : less_driver_reserve(total_bytes);
}

}  // namespace

const MigProfile *Accelerator::find_mig_profile(std::string_view name) const {
  const auto found = std::ranges::find_if(mig_profiles, [&](auto &p) { return equal_ignoring_case(p.name, name); });
  return found != mig_profiles.end() ? &*found : nullptr;
}

const MigProfile &Accelerator::mig_profile(std::string_view name) const {
  if (const MigProfile *found = find_mig_profile(name)) return *found;
  std::vector<std::string_view> names;
  names.reserve(mig_profiles.size());
  for (const MigProfile &profile : mig_profiles) names.push_back(profile.name);
  fail(Status::not_found, "unknown_mig_profile", "{} has no MIG profile {}; it has {}", id, quote(name),
       names.empty() ? "none" : join(names, ", "));
}

bool is_sold_as(const Accelerator &card, double gb) {
  constexpr double kTolerance = 0.05;
  const double known = card.marketed_gb.value_or(static_cast<double>(card.driver_total_bytes.value_or(0)) / kGiB);
  return std::abs(gb - known) <= kTolerance * known;
}

UsableMemory usable_memory(const Accelerator &card, int64_t driver_total_bytes) {
  // Tools round to whole MiB.
  const auto is_total = [&](std::optional<int64_t> known) {
    return known && std::abs(*known - driver_total_bytes) <= kMiB;
  };
  if (card.usable_bytes && is_total(card.driver_total_bytes)) return {*card.usable_bytes, card.usable_is_estimate};
  if (is_total(card.old_driver_total_bytes)) return {driver_total_bytes, false};
  if (!card.usable_is_estimate && is_total(card.usable_bytes)) return {driver_total_bytes, false};
  return {estimate_from_total(card, driver_total_bytes), true};
}

void estimate_usable_bytes(Accelerator &card) {
  card.usable_bytes.reset();
  if (card.driver_total_bytes) {
    card.usable_bytes = estimate_from_total(card, *card.driver_total_bytes);
  } else if (card.marketed_gb) {
    const double left_by_ecc = card.vendor == "NVIDIA" ? 15.0 / 16 : 1;
    // A saved topology takes no size of 0.
    card.usable_bytes =
        std::max<int64_t>(1, less_driver_reserve(checked_integer(*card.marketed_gb * kGiB * left_by_ecc)));
  }
  card.usable_is_estimate = card.usable_bytes.has_value();
}

std::optional<int32_t> compute_capability_of(std::string_view target) {
  const size_t dot = target.find('.');
  if (dot > 2 || target.size() != dot + 2 || !is_digit(target.front()) || !is_digit(target.back())) return {};
  const auto major = parse_integer(target.substr(0, dot));
  return major ? std::optional(static_cast<int32_t>(*major * 10 + target.back() - '0')) : std::nullopt;
}

}  // namespace accelplan
