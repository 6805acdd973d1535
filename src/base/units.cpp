#include "base/units.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/text.hpp"

namespace accelplan {
namespace {

struct Unit {
  std::string_view name;
  int64_t factor;
};

constexpr Unit kSizeUnits[] = {
    {"B", 1},
    {"KiB", kKiB},
    {"MiB", kMiB},
    {"GiB", kGiB},
    {"TiB", kKiB *kGiB},
    {"Ki", kKiB},
    {"Mi", kMiB},
    {"Gi", kGiB},
    {"Ti", kKiB *kGiB},
    {"kB", 1'000},
    {"MB", 1'000'000},
    {"GB", 1'000'000'000},
    {"TB", 1'000'000'000'000},
};
constexpr Unit kTokenUnits[] = {{"", 1}, {"k", kKiB}, {"m", kMiB}};
constexpr Unit kCountUnits[] = {
    {"", 1}, {"K", 1'000}, {"M", 1'000'000}, {"B", 1'000'000'000}, {"T", 1'000'000'000'000}};

std::optional<int64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
  text = trim(text);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789.,"));
  const std::string_view name = trim(text.substr(digits.size()));
  const auto unit = std::ranges::find_if(units, [&](const Unit &u) { return equal_ignoring_case(u.name, name); });
  if (unit == units.end()) return std::nullopt;
  if (const auto whole = parse_count(digits)) {
    int64_t product = 0;
    return __builtin_mul_overflow(*whole, unit->factor, &product) ? std::nullopt : std::optional(product);
  }
  const size_t point = std::min(digits.find('.'), digits.size());
  const auto before_point = parse_count(digits.substr(0, point));
  const auto real = before_point ? parse_real(format("{}{}", *before_point, digits.substr(point))) : parse_real(digits);
  // "32.768" tokens is a thousands separator or a mistake, never a fraction.
  if (!real || unit->factor == 1) return std::nullopt;
  const double scaled = *real * static_cast<double>(unit->factor);
  return scaled < 0x1p63 ? std::optional<int64_t>(std::llround(scaled)) : std::nullopt;
}

}  // namespace

std::optional<int64_t> parse_count(std::string_view text) {
  if (!contains(text, ",")) return parse_integer(text);
  std::string digits(text);
  std::erase(digits, ',');
  const auto count = parse_integer(digits);
  // Any other comma is a list's or a decimal one.
  return count && format_count(*count) == text ? count : std::nullopt;
}

std::optional<int64_t> parse_size(std::string_view text) {
  return trim(text) == "0" ? 0 : parse_quantity(text, kSizeUnits);
}

std::optional<int64_t> parse_token_count(std::string_view text) { return parse_quantity(text, kTokenUnits); }

std::optional<int64_t> parse_large_count(std::string_view text) {
  if (text.find_first_of("eE") == std::string_view::npos) return parse_quantity(text, kCountUnits);
  const auto real = parse_real(trim(text));
  return real && std::abs(*real) < 0x1p63 ? std::optional<int64_t>(std::llround(*real)) : std::nullopt;
}

std::optional<double> parse_seconds(std::string_view text) {
  constexpr std::pair<std::string_view, double> kPerSecond[] = {{"ms", 1000}, {"s", 1}, {"min", 1.0 / 60}};
  const std::string typed = to_lower(trim(text));
  for (const auto &[unit, per_second] : kPerSecond) {
    if (!typed.ends_with(unit)) continue;
    const auto number = parse_real(trim(std::string_view(typed).substr(0, typed.size() - unit.size())));
    return number ? std::optional(*number / per_second) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace accelplan
