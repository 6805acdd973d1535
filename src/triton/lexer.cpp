#include "triton/lexer.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"

namespace accelplan::triton {
namespace {

constexpr bool is_word_character(char c) {
  return is_digit(c) || c == '_' || (to_lower(c) >= 'a' && to_lower(c) <= 'z');
}

size_t word_size(std::string_view text) { return std::ranges::find_if_not(text, is_word_character) - text.begin(); }

// Takes in any letters that follow, so that "8k" is refused whole.
size_t number_size(std::string_view text) {
  const bool is_hex = text.size() > 1 && to_lower(text[1]) == 'x';
  size_t size = 1;
  while (size < text.size() && (is_word_character(text[size]) || text[size] == '.' ||
                                (!is_hex && to_lower(text[size - 1]) == 'e' && contains("+-", text.substr(size, 1))))) {
    ++size;
  }
  return size;
}

// Reads from `least` to `most` digits off the front of `text`.
std::optional<uint32_t> take_digits(std::string_view &text, int base, size_t least, size_t most) {
  uint32_t value = 0;
  const std::string_view digits = text.substr(0, most);
  const char *end = std::from_chars(digits.data(), digits.data() + digits.size(), value, base).ptr;
  const auto size = static_cast<size_t>(end - digits.data());
  text.remove_prefix(size);
  return size >= least ? std::optional(value) : std::nullopt;
}

void append_utf8(std::string &text, uint32_t code) {
  constexpr uint32_t kLeads[] = {0x00, 0xC0, 0xE0, 0xF0}, kLimits[] = {0x80, 0x800, 0x10000};
  const auto more = std::ranges::upper_bound(kLimits, code) - kLimits;
  text += static_cast<char>(kLeads[more] | code >> (6 * more));
  for (auto i = more; i-- > 0;) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

// `rest` starts after the backslash. False when it is no escape.
bool take_escape(std::string_view &rest, std::string &bytes) {
  constexpr std::string_view kLetters = "abfnrtv\\'\"?", kMeanings = "\a\b\f\n\r\t\v\\'\"?";
  const char letter = rest.front();
  if (!is_digit(letter)) rest.remove_prefix(1);
  if (const size_t found = kLetters.find(letter); found != std::string_view::npos) {
    bytes += kMeanings[found];
    return true;
  }
  if (is_digit(letter) || letter == 'x') {
    const auto byte = letter == 'x' ? take_digits(rest, 16, 1, 2) : take_digits(rest, 8, 1, 3);
    bytes += static_cast<char>(byte.value_or(0));
    return byte.has_value();
  }
  const size_t digits = letter == 'u' ? 4 : 8;
  auto code = to_lower(letter) == 'u' ? take_digits(rest, 16, digits, digits) : std::nullopt;
  if (!code || *code > 0x10FFFF) return false;
  if (*code >> 10 == 0xD800 >> 10 && rest.starts_with("\\u")) {
    std::string_view after = rest.substr(2);
    if (const uint32_t low = take_digits(after, 16, 4, 4).value_or(0); low >> 10 == 0xDC00 >> 10) {
      code = 0x10000 + ((*code & 0x3FF) << 10 | (low & 0x3FF));
      rest = after;
    }
  }
  append_utf8(bytes, *code);
  return true;
}

}  // namespace

size_t placeholder_size(std::string_view text) {
  if (!text.starts_with("${")) return 0;
  const size_t key = word_size(text.substr(2));
  return key > 0 && text.substr(2 + key, 1) == "}" ? key + 3 : 0;
}

Lexer::Lexer(std::string_view text, std::string_view file) : rest_(text), file_(file) { scan(); }

Token Lexer::take() {
  const Token taken = token_;
  scan();
  return taken;
}

bool Lexer::take_if(char symbol) {
  if (token_.kind != Token::Kind::symbol || token_.text.front() != symbol) return false;
  scan();
  return true;
}

void Lexer::fail_syntax(int64_t line, std::string_view detail) const {
  fail_at({file_, line}, Status::parse, "syntax", "{}", detail);
}

void Lexer::skip_blanks() {
  while (!rest_.empty() && (is_space(rest_.front()) || rest_.front() == '#')) {
    const size_t size = rest_.front() == '#' ? std::min(rest_.find('\n'), rest_.size()) : 1;
    if (contains(trim(rest_.substr(0, size)), "\r")) {
      fail_syntax(line_, "lines end in CR alone, so to Triton this comment runs on; save the file with LF or CRLF");
    }
    line_ += rest_.front() == '\n' ? 1 : 0;
    rest_.remove_prefix(size);
  }
}

size_t Lexer::string_size() const {
  bool escaped = false;
  for (size_t i = 1; i < rest_.size() && rest_[i] != '\n'; ++i) {
    if (!escaped && rest_[i] == rest_.front()) return i + 1;
    escaped = !escaped && rest_[i] == '\\';
  }
  fail_syntax(line_, "a string is not closed on the line where it starts");
}

void Lexer::scan() {
  skip_blanks();
  Token::Kind kind = Token::Kind::symbol;
  size_t size = 1;
  if (rest_.empty()) {
    kind = Token::Kind::end;
    size = 0;
  } else if (rest_.front() == '"' || rest_.front() == '\'') {
    kind = Token::Kind::string;
    size = string_size();
  } else if (const size_t word = word_size(rest_), key = placeholder_size(rest_.substr(word)); key > 0) {
    kind = Token::Kind::placeholder;
    size = word + key;
  } else if (is_digit(rest_.front()) || (rest_.front() == '.' && rest_.size() > 1 && is_digit(rest_[1]))) {
    kind = Token::Kind::number;
    size = number_size(rest_);
  } else if (word > 0) {
    kind = Token::Kind::word;
    size = word;
  } else if (static_cast<uint8_t>(rest_.front()) >= 0x80) {
    while (size < rest_.size() && (static_cast<uint8_t>(rest_[size]) & 0xC0) == 0x80) ++size;
    fail_syntax(line_, format("{} is not ASCII, which Triton takes only in strings and comments; type plain quotes, "
                              "spaces and punctuation",
                              quote(rest_.substr(0, size))));
  } else if (rest_.starts_with("//")) {
    fail_syntax(line_, "a comment starts with #, not //");
  }
  token_ = {kind, rest_.substr(0, size), line_};
  rest_.remove_prefix(size);
}

std::string Lexer::unescape(const Token &token) const {
  std::string bytes;
  for (std::string_view rest = token.text.substr(1, token.text.size() - 2); !rest.empty();) {
    const std::string_view start = rest;
    const std::string_view plain = rest.substr(0, rest.find('\\'));
    rest.remove_prefix(std::max<size_t>(plain.size(), 1));
    if (!plain.empty()) {
      bytes += plain;
    } else if (!take_escape(rest, bytes)) {
      fail_syntax(token.line, format(R"({} is no escape; write a backslash as \\)", valid_utf8(start.substr(0, 2))));
    }
  }
  return bytes;
}

}  // namespace accelplan::triton
