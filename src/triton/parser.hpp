#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// config.pbtxt, read as protobuf's C++ parser reads it. libprotobuf itself would abort a host that has already
// registered Triton's schema.
namespace accelplan::triton {

struct Problem {
  const char *code;
  std::string message;
  int64_t line = 0;      // 0 for the model as a whole
  bool is_error = true;  // Triton would refuse the model
};

// One value as written. A repeated field gives one for each item.
struct Field {
  std::string_view name;
  int64_t line = 0;    // 0 when it is left out
  int64_t number = 0;  // of an integer, a boolean or an enum
  std::string text;    // of a string, or an enum's name
  std::vector<Field> members;

  explicit operator bool() const { return line > 0; }
  // The last member of this name. One that is left out has proto3's defaults.
  const Field &operator[](std::string_view member) const;
  std::vector<const Field *> all(std::string_view member) const;
  std::vector<int64_t> numbers(std::string_view member) const;
};

// Throws where protobuf would, except that unknown fields are skipped and added to `problems`.
Field parse_model_config(std::string_view text, std::string_view file, std::vector<Problem> &problems);

}  // namespace accelplan::triton
