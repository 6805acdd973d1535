#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "base/format.hpp"

namespace accelplan {

// The numbers are those of accelplan_status.
enum class Status : int32_t {
  ok = 0,
  invalid_argument = 1,
  parse = 2,
  not_found = 3,
  unsupported = 4,
  unavailable = 5,
  limit = 6,
  io = 7,
  no_memory = 8,
  internal = 9,
};

// Where an input went wrong. Lines count from 1; 0 is the file as a whole.
struct Location {
  std::string_view file;
  int64_t line = 0;
};

// The one exception that the core throws on purpose. The C layer turns it into an accelplan_error.
class Error : public std::exception {
 public:
  // `reason` is a stable snake_case word that programs switch on, and must be a string literal.
  Error(Status status, const char *reason, std::string_view detail, Location where = {});

  Status status() const { return status_; }
  const char *reason() const { return reason_; }
  const std::string &file() const { return file_; }
  int64_t line() const { return line_; }
  // The message without its place.
  const char *detail() const { return message_.c_str() + detail_offset_; }
  // "file:line: detail".
  const char *what() const noexcept override { return message_.c_str(); }

  // This error, placed at `where` unless it already names a file.
  Error at(Location where) const;

 private:
  Status status_;
  const char *reason_;
  std::string file_;
  int64_t line_;
  std::string message_;
  size_t detail_offset_ = 0;
};

[[noreturn]] void throw_error(Status status, const char *reason, Location where, fmt::string_view pattern,
                              fmt::format_args arguments);

template <typename... Args>
[[noreturn]] void fail_at(Location where, Status status, const char *reason,
                          fmt::format_string<const Args &...> pattern, const Args &...args) {
  throw_error(status, reason, where, pattern, fmt::make_format_args(args...));
}

template <typename... Args>
[[noreturn]] void fail(Status status, const char *reason, fmt::format_string<const Args &...> pattern,
                       const Args &...args) {
  throw_error(status, reason, {}, pattern, fmt::make_format_args(args...));
}

}  // namespace accelplan
