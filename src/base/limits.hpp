#pragma once

#include <cstdint>

// Each is stated in docs/c-api.md, and checked before memory is spent.
namespace accelplan::limits {

inline constexpr int64_t kInputBytes = int64_t{256} << 20;
inline constexpr int64_t kNesting = 64;
inline constexpr int64_t kDocumentValues = int64_t{1} << 24;
inline constexpr int64_t kRank = 32;
inline constexpr int64_t kDevicesPerMachine = 4096;
inline constexpr int64_t kDevices = int64_t{1} << 22;
inline constexpr int64_t kLayers = 4096;

}  // namespace accelplan::limits
