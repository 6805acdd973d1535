#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/data_type.hpp"

// Shapes by Triton's rules, under which an empty shape has 0 elements. A checkpoint's scalar has 1, so these are not
// for model readers.
namespace accelplan {

using Dims = std::span<const int64_t>;

inline constexpr int64_t kWildcardDim = -1;

// A count of elements or bytes, or why there is none. Working one out neither throws nor allocates.
struct TensorSize {
  enum class Kind : uint8_t { known, unknown, bad_dim, overflow };
  Kind kind = Kind::known;
  int64_t value = 0;

  std::optional<int64_t> if_known() const { return kind == Kind::known ? std::optional(value) : std::nullopt; }
  // As if_known(), but throws for a bad dimension or an overflow.
  std::optional<int64_t> checked() const;
};

// Dimensions are read from left to right, and the first that stops the count decides.
TensorSize element_count(Dims dims);
TensorSize byte_size(DataType type, Dims dims);
// A batch below 1 counts as 1, except that an empty shape is sized as [batch].
TensorSize batch_byte_size(int64_t batch, DataType type, Dims dims);

// Equal, where a wildcard on either side matches any one dimension.
bool dims_match(Dims a, Dims b);

// "[3,224,224]".
std::string dims_to_text(Dims dims);
// From "[3,224,224]", "(3, 224, 224)", "3,224,224" or "3x224x224".
std::vector<int64_t> dims_from_text(std::string_view text);

std::string tensor_json(DataType type, Dims dims, std::optional<int64_t> batch);

}  // namespace accelplan
