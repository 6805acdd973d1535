#pragma once

#include <string>
#include <utility>
#include <vector>

namespace accelplan {

// A name and its value, such as a variable or a flag. Lists of them keep their order.
using NamedText = std::pair<std::string, std::string>;
using NamedTexts = std::vector<NamedText>;

}  // namespace accelplan
