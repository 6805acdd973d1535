#include <algorithm>

#include "commands.hpp"

namespace cli {
namespace {

void print_tensor(const Json &tensor) {
  const std::string batch = tensor["batch"] ? format(", batch {}", format_count(tensor["batch"].integer())) : "";
  print("{} {}{}\n", tensor["data_type"].text(), tensor["dims"].dump(), batch);
  std::string bytes = tensor["element_bits"] ? "unknown: a dimension is -1" : "unknown: strings vary in size";
  if (tensor["bytes"]) {
    const int64_t size = tensor["bytes"].integer();
    bytes = format_count(size) + (size >= int64_t{1} << 27 ? format(" ({})", format_gib(size)) : "");
  }
  print("  element   {}\n", tensor["element_bits"] ? counted(tensor["element_bits"].integer(), "bit") : "any size");
  print("  elements  {}\n", tensor["elements"] ? format_count(tensor["elements"].integer()) : "unknown");
  print("  bytes     {}\n", bytes);
}

}  // namespace

int run_tensor(const Arguments &arguments) {
  accelplan_data_type type = ACCELPLAN_DATA_TYPE_INVALID;
  call(accelplan_data_type_from_name, arguments.text("DTYPE").value_or("").c_str(), &type);
  const auto dims = array_from(accelplan_tensor_dims_from_text, arguments.text("DIMS").value_or("1").c_str());
  const auto batch = arguments.integer("batch");
  // The JSON call takes a negative batch as none, so this one judges it. Where it passes, it is sized as 0 is.
  if (int64_t bytes = 0; batch && *batch < 0) {
    call(accelplan_tensor_batch_bytes, type, dims.data(), std::ssize(dims), *batch, &bytes);
  }
  const std::string json = string_from(accelplan_tensor_to_json, type, dims.data(), std::ssize(dims),
                                       batch ? std::max<int64_t>(*batch, 0) : -1);
  return answer(arguments, json, print_tensor);
}

}  // namespace cli
