#pragma once

#include <string>
#include <string_view>

// The command line compiles this file too, so it uses nothing else of the core.
namespace accelplan {

inline constexpr int kNotAPlainFile = -1;

// Replaces a file in one step, so that a failure leaves the old one whole. It follows a symbolic link and keeps the
// file's permissions. Returns 0, errno's value or kNotAPlainFile.
int try_replace_file(const std::string &path, std::string_view content);

}  // namespace accelplan
