#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "triton/model.hpp"

namespace accelplan::triton {

struct Settings {
  std::map<std::string, std::string, std::less<>> values;  // for ${placeholders}
  std::optional<int64_t> gpu_count;

  // From "key=value".
  void add_value(std::string_view assignment);
};

struct Report {
  std::vector<Model> models;
  std::optional<int64_t> gpu_count;
  std::vector<std::string> warnings;

  bool is_valid() const;
};

Report read_config(std::string_view bytes, std::string_view label, const Settings &settings);

// A config.pbtxt, a model's folder, or a repository of such folders. In a repository a file that does not parse is a
// problem of its model; elsewhere it is an error.
Report read_path(const std::string &path, const Settings &settings);

std::string report_json(const Report &report);

}  // namespace accelplan::triton
