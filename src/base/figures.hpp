#pragma once

#include <cstdint>
#include <string>

// Numbers as people write them. The command line compiles this file too, so it uses nothing else of the core.
namespace accelplan {

// "131,072".
std::string format_count(int64_t count);

// "0.25", "1.4", "52" or "1,460": so many digits, and at most three where the whole part has more.
std::string format_rounded(double value, int digits = 2);

// "48 ms", "1.4 s", "24 min", "5.5 hours" or "3.2 days".
std::string format_seconds(double seconds, int digits = 2);

// "79.19 GiB". What would show as 0.00 or near it takes a smaller unit: "48 MiB".
std::string format_gib(int64_t bytes);

}  // namespace accelplan
