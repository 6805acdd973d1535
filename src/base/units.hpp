#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/figures.hpp"

namespace accelplan {

inline constexpr int64_t kKiB = int64_t{1} << 10;
inline constexpr int64_t kMiB = int64_t{1} << 20;
inline constexpr int64_t kGiB = int64_t{1} << 30;

// A whole number, plain or as format_count() writes it: "32768" or "32,768". The parsers below take such commas too.
std::optional<int64_t> parse_count(std::string_view text);

// Bytes from "80GiB", "79.19GiB", "24 GB" or "512B". Only 0 may go without a unit: "80" could mean anything.
std::optional<int64_t> parse_size(std::string_view text);

// A count of tokens from "4096", "32k" (32,768) or "1m" (1,048,576).
std::optional<int64_t> parse_token_count(std::string_view text);

// A count from "5000", "300B", "1.5T" or "2e12". Its suffixes are decimal.
std::optional<int64_t> parse_large_count(std::string_view text);

// Seconds from "500ms", "2s" or "1.5 min".
std::optional<double> parse_seconds(std::string_view text);

}  // namespace accelplan
