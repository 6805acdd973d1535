#include "output_file.hpp"

#include <system_error>

#include "../src/base/replace_file.hpp"
#include "call.hpp"
#include "terminal.hpp"

namespace cli {

void replace_file(const std::string &path, std::string_view content) {
  if (path.empty() || path == "-") fail_usage("--html needs the name of a file");
  const int code = accelplan::try_replace_file(path, content);
  if (code == 0) return;
  const std::string cause =
      code == accelplan::kNotAPlainFile ? "it is not a plain file" : std::generic_category().message(code);
  throw Failure(ACCELPLAN_STATUS_IO, "io", format("{}: cannot write this file: {}", printable(path), cause), path);
}

}  // namespace cli
