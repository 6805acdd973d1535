#include "tensor/shape.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "base/json_writer.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace accelplan {
namespace {

using SizeKind = TensorSize::Kind;

TensorSize times(TensorSize size, int64_t factor) {
  if (size.kind != SizeKind::known) return size;
  return __builtin_mul_overflow(size.value, factor, &size.value) ? TensorSize{SizeKind::overflow} : size;
}

TensorSize plus(TensorSize size, TensorSize more) {
  if (size.kind != SizeKind::known || more.kind != SizeKind::known) return {SizeKind::overflow};
  return __builtin_add_overflow(size.value, more.value, &size.value) ? TensorSize{SizeKind::overflow} : size;
}

TensorSize packed_bytes(int64_t elements, int32_t bits) {
  return bits < 8 ? TensorSize{.value = ceil_div(elements, 8 / bits)} : times({.value = elements}, bits / 8);
}

// For a shape with a positive number of elements.
TensorSize scaled_bytes(const NumberFormat &format, Dims dims, int64_t elements) {
  const Scaling &scaling = format.scaling;
  const int64_t columns = dims.back(), rows = dims.size() > 1 ? dims[dims.size() - 2] : 1;
  const TensorSize blocks = {.value = elements / columns / rows * ceil_div(rows, scaling.rows) *
                                      ceil_div(columns, scaling.columns)};
  const TensorSize data = scaling.pads_blocks ? times(blocks, scaling.rows * scaling.columns * format.bits / 8)
                                              : packed_bytes(elements, format.bits);
  return plus(plus(data, times(blocks, scaling.block_scale_bytes)), {.value = scaling.tensor_scale_bytes});
}

int64_t parse_dim(std::string_view piece, std::string_view whole) {
  piece = trim(piece);
  if (const auto dim = parse_integer(piece)) return *dim;
  if (!piece.empty() && std::ranges::all_of(piece, is_digit)) fail_overflow();
  fail(Status::parse, "syntax", "dimensions must be written as [3,224,224] or 3x224x224, not {}", quote(whole));
}

}  // namespace

std::optional<int64_t> TensorSize::checked() const {
  if (kind == Kind::overflow) fail_overflow();
  if (kind == Kind::bad_dim) {
    fail(Status::invalid_argument, "bad_dim", "a dimension must be 0 or more, or -1 for any size, not {}", value);
  }
  return if_known();
}

TensorSize element_count(Dims dims) {
  TensorSize count = {.value = dims.empty() ? 0 : 1};
  for (const int64_t dim : dims) {
    if (dim == kWildcardDim) return {SizeKind::unknown};
    if (dim < 0) return {SizeKind::bad_dim, dim};
    count = times(count, dim);
    if (count.kind != SizeKind::known) break;
  }
  return count;
}

TensorSize byte_size(DataType type, Dims dims) {
  const NumberFormat &format = number_format(type);
  if (format.bits == 0) return {SizeKind::unknown};
  const TensorSize elements = element_count(dims);
  if (elements.kind != SizeKind::known || elements.value == 0) return elements;
  return format.scaling.columns > 0 ? scaled_bytes(format, dims, elements.value)
                                    : packed_bytes(elements.value, format.bits);
}

TensorSize batch_byte_size(int64_t batch, DataType type, Dims dims) {
  if (!dims.empty()) return times(byte_size(type, dims), std::max<int64_t>(batch, 1));
  if (batch < 0) return {SizeKind::bad_dim, batch};
  return number_format(type).bits == 0 ? TensorSize{} : byte_size(type, {&batch, 1});
}

bool dims_match(Dims a, Dims b) {
  return std::ranges::equal(a, b,
                            [](int64_t x, int64_t y) { return x == y || x == kWildcardDim || y == kWildcardDim; });
}

std::string dims_to_text(Dims dims) { return format("[{}]", join(dims, ",")); }

std::vector<int64_t> dims_from_text(std::string_view text) {
  std::string_view inner = trim(text);
  if ((inner.starts_with('[') && inner.ends_with(']')) || (inner.starts_with('(') && inner.ends_with(')'))) {
    inner = trim(inner.substr(1, inner.size() - 2));
    if (inner.empty()) return {};
    if (inner.ends_with(',')) inner.remove_suffix(1);  // Python's (3,)
  }
  const std::string lower = to_lower(inner);
  const char separator = contains(lower, "x") ? 'x' : ',';
  if (std::ranges::count(lower, separator) >= limits::kRank) {
    fail(Status::limit, "too_many_dims", "a tensor may have at most {} dimensions", limits::kRank);
  }
  std::vector<int64_t> dims;
  for (const std::string_view piece : split(lower, separator)) dims.push_back(parse_dim(piece, text));
  return dims;
}

std::string tensor_json(DataType type, Dims dims, std::optional<int64_t> batch) {
  const NumberFormat &format = number_format(type);
  if (format.name == nullptr) {
    fail(Status::invalid_argument, "unknown_data_type", "{} is no data type's number", static_cast<int32_t>(type));
  }
  const auto unless_zero = [](int32_t size) { return size > 0 ? std::optional(size) : std::nullopt; };
  return json_result("tensor", [&](JsonWriter &json) {
    json.field("data_type", format.name).field("protocol_name", format.protocol_name);
    json.field("dims", dims).field("batch", batch);
    json.field("element_bits", unless_zero(format.bits)).field("element_bytes", unless_zero(format.element_bytes()));
    json.field("elements", element_count(dims).checked());
    json.field("bytes", (batch ? batch_byte_size(*batch, type, dims) : byte_size(type, dims)).checked());
  });
}

}  // namespace accelplan
