#include "tensor/data_type.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace accelplan {
namespace {

constexpr Scaling kMicroscaling = {.rows = 1, .columns = 32, .block_scale_bytes = 1, .pads_blocks = true};

constexpr NumberFormat kNumberFormats[] = {
    {DataType::invalid, "TYPE_INVALID"},
    {DataType::boolean, "TYPE_BOOL", "BOOL", 8},
    {DataType::uint8, "TYPE_UINT8", "UINT8", 8, "u8"},
    {DataType::uint16, "TYPE_UINT16", "UINT16", 16, "u16"},
    {DataType::uint32, "TYPE_UINT32", "UINT32", 32, "u32"},
    {DataType::uint64, "TYPE_UINT64", "UINT64", 64, "u64"},
    {DataType::int8, "TYPE_INT8", "INT8", 8, "i8"},
    {DataType::int16, "TYPE_INT16", "INT16", 16, "i16"},
    {DataType::int32, "TYPE_INT32", "INT32", 32, "i32"},
    {DataType::int64, "TYPE_INT64", "INT64", 64, "i64"},
    {DataType::fp16, "TYPE_FP16", "FP16", 16, "float16 f16 half"},
    {DataType::fp32, "TYPE_FP32", "FP32", 32, "float32 f32"},
    {DataType::fp64, "TYPE_FP64", "FP64", 64, "float64 f64 double"},
    {DataType::string, "TYPE_STRING", "BYTES", 0, "bytes"},
    {DataType::bf16, "TYPE_BF16", "BF16", 16, "bfloat16"},
    {DataType::fp8_e4m3, "TYPE_FP8_E4M3", nullptr, 8, "fp8 float8_e4m3fn f8_e4m3"},
    {DataType::fp8_e5m2, "TYPE_FP8_E5M2", nullptr, 8, "float8_e5m2 f8_e5m2"},
    {DataType::fp4, "TYPE_FP4", nullptr, 4, "fp4_e2m1 f4"},
    {DataType::int4, "TYPE_INT4", nullptr, 4},
    {DataType::uint4, "TYPE_UINT4", nullptr, 4},
    {DataType::mxfp8, "TYPE_MXFP8", nullptr, 8, "", kMicroscaling},
    {DataType::mxfp4, "TYPE_MXFP4", nullptr, 4, "", kMicroscaling},
    {DataType::nvfp4, "TYPE_NVFP4", nullptr, 4, "",
     Scaling{.rows = 1, .columns = 16, .block_scale_bytes = 1, .tensor_scale_bytes = 4, .pads_blocks = true}},
    {DataType::fp8_block, "TYPE_FP8_BLOCK", nullptr, 8, "fp8-block",
     Scaling{.rows = 128, .columns = 128, .block_scale_bytes = 4}},
};

}  // namespace

const NumberFormat &number_format(DataType type) {
  static constexpr NumberFormat kUnnamed;
  const auto *found = std::ranges::find(kNumberFormats, type, &NumberFormat::type);
  return found != std::end(kNumberFormats) ? *found : kUnnamed;
}

DataType data_type_from_protocol_name(std::string_view name) {
  for (const NumberFormat &format : kNumberFormats) {
    if (format.protocol_name != nullptr && format.protocol_name == name) return format.type;
  }
  return DataType::invalid;
}

DataType data_type_from_name(std::string_view name) {
  constexpr std::string_view kEnumPrefix = "type_";
  std::string wanted = to_lower(trim(name));
  for (const std::string_view prefix : {kEnumPrefix, std::string_view("torch.")}) {
    if (wanted.starts_with(prefix)) wanted.erase(0, prefix.size());
  }
  std::vector<std::string_view> names;
  for (const NumberFormat &format : std::span(kNumberFormats).subspan(1)) {
    names.emplace_back(format.name + kEnumPrefix.size());
    if (equal_ignoring_case(names.back(), wanted) || is_word_of(wanted, format.aliases)) {
      return format.type;
    }
  }
  const std::string hint = did_you_mean(wanted, names);
  fail(Status::not_found, "unknown_data_type", "no data type is called {}{}", quote(name),
       hint.empty() ? "; there are " + join(names, ", ") : hint);
}

}  // namespace accelplan
