#pragma once

#include <cstdint>
#include <string_view>

namespace accelplan {

// The numbers are those of accelplan_data_type, which below 100 are Triton's. Any other number is a type with no size.
enum class DataType : int32_t {
  invalid = 0,
  boolean,
  uint8,
  uint16,
  uint32,
  uint64,
  int8,
  int16,
  int32,
  int64,
  fp16,
  fp32,
  fp64,
  string,
  bf16,
  fp8_e4m3 = 100,
  fp8_e5m2,
  fp4,
  int4,
  uint4,
  mxfp8,
  mxfp4,
  nvfp4,
  fp8_block,
};

// The scales that a block-scaled format stores beside its elements.
struct Scaling {
  int32_t rows = 0, columns = 0;  // a block, over the last two dimensions; 0 with no scales
  int32_t block_scale_bytes = 0, tensor_scale_bytes = 0;
  bool pads_blocks = false;  // a row holds whole blocks
};

struct NumberFormat {
  DataType type = DataType::invalid;
  const char *name = nullptr;           // "TYPE_FP32"; null for a number that is no type
  const char *protocol_name = nullptr;  // "FP32"; null where Triton's protocol has none
  int32_t bits = 0;                     // 0 where there is no fixed size
  std::string_view aliases;             // what other tools call it, with spaces between
  Scaling scaling;

  // 0 where an element is no whole number of bytes.
  int32_t element_bytes() const { return bits / 8; }
};

const NumberFormat &number_format(DataType type);

// Exactly as the protocol spells it, or else `invalid`.
DataType data_type_from_protocol_name(std::string_view name);

// As people type it: "TYPE_FP32", "fp32", "float32", "torch.float32". Throws for any other.
DataType data_type_from_name(std::string_view name);

}  // namespace accelplan
