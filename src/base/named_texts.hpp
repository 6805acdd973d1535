#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace accelplan {

// A name and its value, such as a variable or a flag. Lists of them keep their order.
using NamedText = std::pair<std::string, std::string>;
using NamedTexts = std::vector<NamedText>;

// Empty when there is none.
inline std::string_view text_named(const NamedTexts &texts, std::string_view name) {
  const auto found = std::ranges::find(texts, name, &NamedText::first);
  return found != texts.end() ? std::string_view(found->second) : std::string_view();
}

// It goes last, in place of any of that name.
inline void set_flag(NamedTexts &flags, std::string_view name, std::string value) {
  std::erase_if(flags, [&](const NamedText &flag) { return flag.first == name; });
  flags.emplace_back(name, std::move(value));
}

}  // namespace accelplan
