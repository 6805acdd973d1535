#include "output_file.hpp"

#include <filesystem>
#include <system_error>

#include "../src/base/replace_file.hpp"
#include "call.hpp"
#include "terminal.hpp"

namespace cli {

void replace_file(const std::string &path, std::string_view content) {
  if (path.empty() || path == "-") fail_usage("--html needs the name of a file");
  if (path.starts_with("--")) fail_usage(format("--html needs the name of a file, not {}", printable(path)));
  // Such as the model's config, named by a slip.
  const bool is_page = path.ends_with(".html") || path.ends_with(".htm");
  if (std::error_code unknown;
      !is_page && std::filesystem::is_regular_file(path, unknown) && std::filesystem::file_size(path, unknown) > 0) {
    fail_usage(format("--html would replace {}, whose name does not end in .html", printable(path)));
  }
  const int code = accelplan::try_replace_file(path, content);
  if (code == 0) return;
  const std::string cause =
      code == accelplan::kNotAPlainFile ? "it is not a plain file" : std::generic_category().message(code);
  throw Failure(ACCELPLAN_STATUS_IO, "io", format("{}: cannot write this file: {}", printable(path), cause), path);
}

}  // namespace cli
