#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace accelplan::triton {

struct Token {
  enum class Kind : uint8_t { end, word, number, string, placeholder, symbol };
  Kind kind = Kind::end;
  std::string_view text;  // as written
  int64_t line = 1;
};

// The length of the "${key}" that `text` starts with, or 0.
size_t placeholder_size(std::string_view text);

// Cuts protobuf's text format into tokens.
class Lexer {
 public:
  Lexer(std::string_view text, std::string_view file);

  const Token &peek() const { return token_; }
  Token take();
  // Takes the next token if it is this symbol.
  bool take_if(char symbol);
  // The bytes that a string token stands for.
  std::string unescape(const Token &token) const;
  Location location(const Token &token) const { return {file_, token.line}; }

 private:
  void skip_blanks();
  void scan();
  size_t string_size() const;
  [[noreturn]] void fail_syntax(int64_t line, std::string_view detail) const;

  std::string_view rest_, file_;
  int64_t line_ = 1;
  Token token_;
};

}  // namespace accelplan::triton
