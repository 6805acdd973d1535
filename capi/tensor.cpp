#include "accelplan/tensor.h"

#include "base/limits.hpp"
#include "call.hpp"
#include "tensor/shape.hpp"

using namespace accelplan;
using namespace accelplan::capi;

namespace {

const NumberFormat &number_format_of(accelplan_data_type type) { return number_format(static_cast<DataType>(type)); }

Dims input_dims(const int64_t *dims, int64_t count) {
  if (count > limits::kRank) {
    fail(Status::limit, "too_many_dims", "a tensor may have at most {} dimensions", limits::kRank);
  }
  return input_array(dims, count, "dims");
}

}  // namespace

accelplan_bool accelplan_data_type_is_fixed_size(accelplan_data_type type) {
  return type != ACCELPLAN_DATA_TYPE_STRING ? 1 : 0;
}

int32_t accelplan_data_type_bytes(accelplan_data_type type) { return number_format_of(type).element_bytes(); }

int32_t accelplan_data_type_bits(accelplan_data_type type) { return number_format_of(type).bits; }

const char *accelplan_data_type_name(accelplan_data_type type) { return number_format_of(type).name; }

const char *accelplan_data_type_protocol_name(accelplan_data_type type) { return number_format_of(type).protocol_name; }

accelplan_data_type accelplan_data_type_from_protocol_name(const char *name) {
  return static_cast<accelplan_data_type>(data_type_from_protocol_name(optional_text(name)));
}

accelplan_status accelplan_data_type_from_name(const char *name, accelplan_data_type *out_type,
                                               accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_type, "out_type");
    result = static_cast<accelplan_data_type>(data_type_from_name(required_text(name, "name")));
  });
}

accelplan_status accelplan_tensor_element_count(const int64_t *dims, int64_t dim_count, int64_t *out_elements,
                                                accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_elements, "out_elements");
    result = or_unknown(element_count(input_dims(dims, dim_count)).checked());
  });
}

accelplan_status accelplan_tensor_bytes(accelplan_data_type type, const int64_t *dims, int64_t dim_count,
                                        int64_t *out_bytes, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_bytes, "out_bytes");
    result = or_unknown(byte_size(static_cast<DataType>(type), input_dims(dims, dim_count)).checked());
  });
}

accelplan_status accelplan_tensor_batch_bytes(accelplan_data_type type, const int64_t *dims, int64_t dim_count,
                                              int64_t batch, int64_t *out_bytes, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_bytes, "out_bytes");
    result = or_unknown(batch_byte_size(batch, static_cast<DataType>(type), input_dims(dims, dim_count)).checked());
  });
}

accelplan_status accelplan_tensor_dims_equal(const int64_t *dims, int64_t dim_count, const int64_t *other_dims,
                                             int64_t other_dim_count, accelplan_bool *out_equal,
                                             accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_equal, "out_equal");
    result = std::ranges::equal(input_dims(dims, dim_count), input_dims(other_dims, other_dim_count)) ? 1 : 0;
  });
}

accelplan_status accelplan_tensor_dims_match(const int64_t *dims, int64_t dim_count, const int64_t *other_dims,
                                             int64_t other_dim_count, accelplan_bool *out_match,
                                             accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_match, "out_match");
    result = dims_match(input_dims(dims, dim_count), input_dims(other_dims, other_dim_count)) ? 1 : 0;
  });
}

accelplan_status accelplan_tensor_dims_to_text(const int64_t *dims, int64_t dim_count, int64_t start, char **out_text,
                                               accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_text, "out_text");
    const Dims all = input_dims(dims, dim_count);
    result = owned_string(dims_to_text(all.subspan(static_cast<size_t>(std::clamp<int64_t>(start, 0, dim_count)))));
  });
}

accelplan_status accelplan_tensor_dims_from_text(const char *text, int64_t *out_dims, int64_t capacity,
                                                 int64_t *out_count, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output(out_count, "out_count");
    output_array(dims_from_text(required_text(text, "text")), out_dims, capacity, out_count);
  });
}

accelplan_status accelplan_tensor_to_json(accelplan_data_type type, const int64_t *dims, int64_t dim_count,
                                          int64_t batch, char **out_json, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_json, "out_json");
    result = owned_string(tensor_json(static_cast<DataType>(type), input_dims(dims, dim_count),
                                      batch >= 0 ? std::optional(batch) : std::nullopt));
  });
}
