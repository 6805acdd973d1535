#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace accelplan {

// Writes compact JSON as it goes, so that a large result never exists as a tree.
//
//   json.object([&] {
//     json.field("name", name).field("shape", shape);
//     json.key("links").array(links, [&](const Link &link) { json.value(link.lanes); });
//   });
class JsonWriter {
 public:
  JsonWriter &key(std::string_view name);

  JsonWriter &null() { return raw("null"); }
  JsonWriter &value(std::string_view text);
  JsonWriter &value(const char *text) { return text != nullptr ? value(std::string_view(text)) : null(); }
  JsonWriter &value(double number);
  template <std::integral Integer>
  JsonWriter &value(Integer number) {
    if constexpr (std::same_as<Integer, bool>) return raw(number ? "true" : "false");
    return integer(static_cast<int64_t>(number));
  }
  template <typename T>
  JsonWriter &value(const std::optional<T> &maybe) {
    return maybe ? value(*maybe) : null();
  }
  template <typename Range>
    requires(!std::convertible_to<Range, std::string_view> && requires(const Range &range) { std::begin(range); })
  JsonWriter &value(const Range &items) {
    return array(items, [&](const auto &item) { value(item); });
  }
  // Null for empty text, which is how the core keeps an unknown name.
  JsonWriter &value_or_null(std::string_view text) { return text.empty() ? null() : value(text); }

  template <typename T>
  JsonWriter &field(std::string_view name, const T &content) {
    return key(name).value(content);
  }

  template <typename Body>
  JsonWriter &object(const Body &write_members) {
    open('{');
    write_members();
    return close('}');
  }
  template <typename Body>
  JsonWriter &array(const Body &write_items) {
    open('[');
    write_items();
    return close(']');
  }
  template <typename Range, typename Body>
  JsonWriter &array(const Range &items, const Body &write_item) {
    return array([&] {
      for (const auto &item : items) write_item(item);
    });
  }

  std::string take() { return std::move(text_); }

 private:
  JsonWriter &raw(std::string_view json);
  JsonWriter &integer(int64_t number);
  void open(char bracket);
  JsonWriter &close(char bracket);

  std::string text_;
  bool needs_comma_ = false;
};

// One result: an object with "schema": "accelplan.<kind>/1", then what `write_members(json)` writes.
template <typename Body>
std::string json_result(std::string_view kind, const Body &write_members) {
  JsonWriter json;
  json.object([&] {
    json.field("schema", "accelplan." + std::string(kind) + "/1");
    write_members(json);
  });
  return json.take();
}

}  // namespace accelplan
