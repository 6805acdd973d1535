#include "base/embedded.hpp"

#include <algorithm>

namespace accelplan {

std::span<const EmbeddedFile> embedded_files(std::string_view prefix) {
  const auto start_of_path = [&](const EmbeddedFile &file) { return file.path.substr(0, prefix.size()); };
  const auto files = embedded_files();
  return {std::ranges::lower_bound(files, prefix, {}, start_of_path),
          std::ranges::upper_bound(files, prefix, {}, start_of_path)};
}

std::optional<std::string_view> embedded_file(std::string_view path) {
  const auto files = embedded_files(path);
  if (files.empty() || files.front().path != path) return std::nullopt;
  return files.front().content;
}

}  // namespace accelplan
