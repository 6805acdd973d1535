#pragma once

#include <string>
#include <string_view>

// The path of a file in tests/samples/.
std::string sample_path(std::string_view name);
