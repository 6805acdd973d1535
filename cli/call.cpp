#include "call.hpp"

#include <array>
#include <cstdio>

#include "progress.hpp"

namespace cli {

void fail_usage(const std::string &message) { throw Failure(ACCELPLAN_STATUS_INVALID_ARGUMENT, "usage", message); }

// Stops just past the library's limit on input, so that the library refuses it.
std::string read_standard_input() {
  constexpr size_t kMostBytes = size_t{256} << 20;
  const ProgressPause pause;  // someone may be typing
  std::string bytes;
  std::array<char, 1 << 14> block;
  while (bytes.size() <= kMostBytes) {
    const size_t count = std::fread(block.data(), 1, block.size(), stdin);
    bytes.append(block.data(), count);
    if (count < block.size()) break;
  }
  if (std::ferror(stdin) != 0) throw Failure(ACCELPLAN_STATUS_IO, "io", "cannot read standard input");
  return bytes;
}

std::vector<const char *> c_strings(std::span<const std::string> texts) {
  std::vector<const char *> pointers;
  for (const std::string &text : texts) pointers.push_back(text.c_str());
  return pointers;
}

void throw_failure(accelplan_error *error) {
  const Owned<accelplan_error> owner(error, accelplan_error_free);
  const char *file = accelplan_error_file(error);
  throw Failure(accelplan_error_status(error), accelplan_error_reason(error), accelplan_error_message(error),
                file != nullptr ? file : "", accelplan_error_line(error));
}

}  // namespace cli
