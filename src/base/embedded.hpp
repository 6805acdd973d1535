#pragma once

#include <optional>
#include <span>
#include <string_view>

// The files of data/, compiled into the library.
namespace accelplan {

struct EmbeddedFile {
  std::string_view path;  // below data/, such as "presets/gpt2.json"
  std::string_view content;
};

// Sorted by path.
std::span<const EmbeddedFile> embedded_files();

// The files whose paths start with `prefix`.
std::span<const EmbeddedFile> embedded_files(std::string_view prefix);

std::optional<std::string_view> embedded_file(std::string_view path);

}  // namespace accelplan
