#pragma once

#include <string>
#include <string_view>

namespace cli {

// Writes a file in one step, so that a failure leaves the old one whole. Follows a symbolic link.
void replace_file(const std::string &path, std::string_view content);

}  // namespace cli
