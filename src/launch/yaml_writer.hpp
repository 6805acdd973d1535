#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace accelplan {

// Writes block YAML in which text stays text: whatever could be read as anything else is quoted.
class YamlWriter {
 public:
  void field(std::string_view key, std::string_view text);
  void number(std::string_view key, int64_t value);
  void flag(std::string_view key, bool value);
  void list(std::string_view key, const std::vector<std::string> &texts);

  // A mapping or a list, whose members or items `body` writes. It must write some.
  template <typename Body>
  void nested(std::string_view key, const Body &body) {
    write_key(key);
    text_ += '\n';
    indented(body);
  }
  // A mapping that is an item of a list.
  template <typename Body>
  void item(const Body &body) {
    starts_item_ = true;
    indented(body);
  }

  void start_document() { text_ += "---\n"; }
  std::string take() { return std::move(text_); }

 private:
  void write_key(std::string_view key);
  template <typename Body>
  void indented(const Body &body) {
    depth_ += 2;
    body();
    depth_ -= 2;
  }

  std::string text_;
  size_t depth_ = 0;
  bool starts_item_ = false;
};

}  // namespace accelplan
