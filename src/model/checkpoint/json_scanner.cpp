#include "model/checkpoint/json_scanner.hpp"

#include <algorithm>
#include <charconv>

#include "base/document.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace accelplan {

std::string_view JsonScanner::string() {
  expect('"');
  const std::string_view rest(at_, end_);
  const std::string_view text = rest.substr(0, rest.find('"'));
  if (text.size() == rest.size() || text.find('\\') != std::string_view::npos) return escaped_string();
  at_ += text.size() + 1;
  return text;
}

std::string_view JsonScanner::escaped_string() {
  char *const first = at_;
  while (at_ != end_ && *at_ != '"') at_ += *at_ == '\\' && at_ + 1 != end_ ? 2 : 1;
  expect('"');
  const Document decoded = Document::from_json({first - 1, at_}, file_);
  return {first, std::ranges::copy(decoded.root().text(), first).out};
}

int64_t JsonScanner::count() {
  int64_t number = 0;
  const bool starts_well = is_digit(peek());
  const auto [end, problem] = std::from_chars(at_, end_, number);
  if (!starts_well || problem != std::errc()) fail_expected("a whole number from 0 that fits in 64 bits");
  at_ += end - at_;
  return number;
}

void JsonScanner::skip_value(int64_t depth) {
  if (depth > limits::kNesting) {
    fail_at({file_}, Status::limit, "too_deep", "{} nests more than {} levels deep", what_, limits::kNesting);
  }
  switch (peek()) {
    case '{': return object([&](std::string_view /*key*/) { skip_value(depth + 1); });
    case '[': return list([&] { skip_value(depth + 1); });
    case '"': string(); return;
    default: break;
  }
  const std::string_view rest(at_, end_);
  const std::string_view word = rest.substr(0, rest.find_first_of(",]} \t\r\n"));
  if (word != "null" && word != "true" && word != "false" && !parse_real(word)) fail_expected("a value");
  at_ += word.size();
}

void JsonScanner::finish() {
  peek();
  if (at_ != end_) fail_expected("nothing more");
}

void JsonScanner::fail_expected(std::string_view expected) const {
  const int64_t breaks = std::count(start_, at_, '\n');
  const Location where{file_, breaks > 0 ? breaks + 1 : 0};
  if (at_ == end_) fail_at(where, Status::parse, "syntax", "{} ends too early; the file may be cut off", what_);
  fail_at(where, Status::parse, "syntax", "{} is not valid: expected {} at {}", what_, expected,
          quote(std::string_view(at_, end_).substr(0, 24)));
}

}  // namespace accelplan
