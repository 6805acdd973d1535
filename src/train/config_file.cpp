#include "train/config_file.hpp"

namespace accelplan {

std::string ConfigFile::json() const {
  std::string text = "{";
  std::string_view open, comma;
  for (const Entry &entry : entries_) {
    if (entry.section != open && !open.empty()) text += "\n  }";
    text += comma;
    if (entry.section != open && !entry.section.empty()) text += format("\n  \"{}\": {{", entry.section);
    open = entry.section;
    text += format("\n{}\"{}\": {}", open.empty() ? "  " : "    ", entry.key, entry.value);
    comma = ",";
  }
  return text + (open.empty() ? "\n}\n" : "\n  }\n}\n");
}

std::string ConfigFile::yaml() const {
  std::string text;
  std::string_view open;
  for (const Entry &entry : entries_) {
    if (entry.section != open && !entry.section.empty()) text += format("{}:\n", entry.section);
    open = entry.section;
    text += format("{}{}: {}\n", open.empty() ? "" : "  ", entry.key, entry.value);
  }
  return text;
}

}  // namespace accelplan
