#pragma once

#include <string_view>

namespace fuzz {

// Gives `input` to the reader of that name, and uses what it reads. A fault throws std::logic_error.
// An input that stands for several files or arguments has a line of "%%" between them.
void run_target(std::string_view name, std::string_view input);

}  // namespace fuzz
