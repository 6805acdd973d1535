#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "accelplan/accelplan.h"

namespace fuzz {

void require(bool holds, std::string_view promise, std::string_view evidence = {});

// Whether the call succeeded. A refusal must be a deliberate one, with a message in UTF-8.
bool accepted(accelplan_status status, accelplan_error *error);

template <typename Function, typename... Args>
bool call(Function function, Args... args) {
  accelplan_error *error = nullptr;
  const accelplan_status status = function(args..., &error);
  return accepted(status, error);
}

// The handle that `create` makes, or null when it refuses.
template <typename T, typename Create, typename... Args>
std::unique_ptr<T, void (*)(T *)> make(void (*release)(T *), Create create, Args... args) {
  T *handle = nullptr;
  call(create, args..., &handle);
  return {handle, release};
}

// The text that `write` gives, or "" when it refuses.
template <typename Write, typename... Args>
std::string text_of(Write write, Args... args) {
  const auto text = make(accelplan_string_free, write, args...);
  return text ? text.get() : "";
}

void require_json(const std::string &text);

template <typename Write, typename... Args>
std::string json_of(Write write, Args... args) {
  std::string text = text_of(write, args...);
  if (!text.empty()) require_json(text);
  return text;
}

// At least `least` parts, the last of them empty if need be.
std::vector<std::string> split(std::string_view input, std::string_view separator, size_t least = 0);
inline std::vector<std::string> parts_of(std::string_view input, size_t least) { return split(input, "\n%%\n", least); }

// The lines of a text, as an array of C strings.
class Lines {
 public:
  explicit Lines(std::string_view text);
  const char *const *data() const { return pointers_.data(); }
  int64_t size() const { return std::ssize(pointers_); }

 private:
  std::vector<std::string> lines_;
  std::vector<const char *> pointers_;
};

}  // namespace fuzz
