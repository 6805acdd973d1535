#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cli {

// A value in a JSON result, which it keeps alive. A key that is absent reads as null.
class Json {
 public:
  static Json parse(std::string_view text);
  // The strings in one object or list of a document from outside, however large. Empty where there is none.
  static std::vector<std::string> member_texts(std::string_view text, const std::string &key);

  // False for null.
  explicit operator bool() const;
  Json operator[](std::string_view key) const;
  // Empty for null.
  std::vector<Json> items() const;
  std::vector<std::pair<std::string, Json>> members() const;

  std::string text() const;
  // For people: text with control characters escaped, another value as JSON, and null as `unknown`.
  std::string shown(std::string_view unknown = "unknown") const;
  int64_t integer() const;
  double real() const;
  bool boolean() const;
  std::string dump() const;

 private:
  explicit Json(std::shared_ptr<const void> value) : value_(std::move(value)) {}
  std::shared_ptr<const void> value_;
};

// `text` as a JSON string, with its quotes.
std::string json_string(std::string_view text);

}  // namespace cli
