#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

// The grammar of sh and bash, as far as it says which commands there are. Words keep their quotes, and borrow from
// the script's text. A stray keyword is passed over, since a code block is often a part of a script.
namespace accelplan {

struct HereDocument {
  std::string_view text;
  int64_t line = 0;
  bool is_literal = false;
};

struct ShellCommand {
  enum class Kind : uint8_t {
    simple,
    group,     // its children, in turn
    subshell,  // likewise, in brackets, a pipeline or the background, so that its variables do not last
    negation,  // of its one child
    branches,  // a condition and a body for `if` and each `elif`, then any `else`
    loop,      // `while` or `until`: a condition and a body
    each,      // `for`: the variable and its values as words, and a body
    cases,     // the subject as a word, and a group with its patterns as words for each case
    function,  // its name as a word, and a body
  };
  enum class Follows : uint8_t { always, success, failure };

  Kind kind = Kind::simple;
  Follows follows = Follows::always;
  int64_t line = 0;
  std::vector<std::string_view> words;
  std::vector<ShellCommand> children;
  std::shared_ptr<const HereDocument> here_document;
};

// `start` is where the text begins. Refuses a quote or a bracket that is never closed.
ShellCommand parse_shell(std::string_view text, Location start);

// Where the quotes, or the $(...), ${...} or (...), that open at `at` end. It is npos when they never do.
size_t end_of_shell_group(std::string_view text, size_t at);

}  // namespace accelplan
