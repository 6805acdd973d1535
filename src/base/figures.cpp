#include "figures.hpp"

#include <algorithm>
#include <cmath>

namespace accelplan {
namespace {

// By integers, since printf's point depends on the locale.
std::string with_decimals(double value, int decimals) {
  constexpr double kLargestScaled = 1e18;
  const int64_t unit = std::llround(std::pow(10, decimals));
  const int64_t scaled = std::llround(std::fmin(std::abs(value) * static_cast<double>(unit), kLargestScaled));
  const std::string whole = (value < 0 ? "-" : "") + format_count(scaled / unit);
  return decimals == 0 ? whole : whole + '.' + std::to_string(unit + scaled % unit).substr(1);
}

}  // namespace

std::string format_count(int64_t count) {
  std::string text = std::to_string(count);
  const int64_t first_digit = count < 0 ? 1 : 0;
  for (int64_t at = std::ssize(text) - 3; at > first_digit; at -= 3) text.insert(text.begin() + at, ',');
  return text;
}

std::string format_rounded(double value, int digits) {
  constexpr int kMostDecimals = 9, kMostWholeDigits = 3;
  if (!std::isnormal(value)) return with_decimals(value, 0);
  const int whole_digits = static_cast<int>(std::floor(std::log10(std::abs(value)))) + 1;
  if (whole_digits >= digits) {
    const double unit = std::pow(10, std::max(0, whole_digits - kMostWholeDigits));
    return with_decimals(std::round(value / unit) * unit, 0);
  }
  std::string text = with_decimals(value, std::min(digits - whole_digits, kMostDecimals));
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string format_seconds(double seconds, int digits) {
  constexpr double kMinute = 60, kHour = 60 * kMinute, kDay = 24 * kHour;
  if (seconds >= 2 * kDay) return format_rounded(seconds / kDay, digits) + " days";
  if (seconds >= 2 * kHour) return format_rounded(seconds / kHour, digits) + " hours";
  if (seconds >= 2 * kMinute) return format_rounded(seconds / kMinute, digits) + " min";
  return seconds >= 0.9995 ? format_rounded(seconds, digits) + " s" : format_rounded(1000 * seconds, digits) + " ms";
}

std::string format_gib(int64_t bytes) {
  constexpr double kStep = 1024;
  const double kib = static_cast<double>(bytes) / kStep, mib = kib / kStep, gib = mib / kStep;
  if (std::abs(gib) >= 0.1 || bytes == 0) return with_decimals(gib, 2) + " GiB";
  if (std::abs(mib) >= 1) return format_rounded(mib) + " MiB";
  return std::abs(kib) >= 1 ? format_rounded(kib) + " KiB" : format_count(bytes) + " B";
}

}  // namespace accelplan
