#pragma once

#include <deque>

#include "profile/release.hpp"

namespace accelplan {

// One flag of a program's parser.
struct ParserFlag {
  std::string name;
  Takes takes = Takes::text;
  Bearing bearing = Bearing::none;
  const DialectFlag *row = nullptr;  // null for one that only the parser's lists name
};

// A flag with its values, or a word that belongs to none. It borrows from the command's words.
struct ParsedArgument {
  const ParserFlag *flag = nullptr;  // null for one that the parser lacks
  std::string_view typed;            // without its value; empty for a word that is no flag
  std::string_view value;            // the first; "true" or "false" for a switch
  bool is_dotted = false;            // it sets one key of a JSON value
  size_t first = 0, end = 0;         // its words
};

// An engine's argument parser: its dialect, and its file in data/parsers, which docs/extending.md explains.
// It takes the flags of every release.
class EngineParser {
 public:
  explicit EngineParser(const Release &newest);
  EngineParser(const EngineParser &) = delete;
  EngineParser &operator=(const EngineParser &) = delete;

  // Splits words as argparse would, from `first` on. Refuses a missing value, and a flag that could be several.
  std::vector<ParsedArgument> parse(std::span<const std::string> words, size_t first) const;
  // As the engine reads "32k". Empty when it would not.
  std::optional<int64_t> length_of(std::string_view text) const;
  // By its whole name; null for one that it lacks.
  const ParserFlag *whole_flag(std::string_view name) const;
  // Of all its flags.
  std::vector<std::string_view> spellings() const;
  // Whether a variable of the engine's environment bears on its plan.
  bool reads_variable(std::string_view name) const;
  // The usual words before its arguments.
  std::vector<std::string> first_start() const;

  std::string engine, title;
  std::string model_flag, config_flag, worker_flag, partition_variable;  // empty where it has none
  std::vector<std::string> starts;
  bool starts_with_small_pool = false;
  std::string long_context_variable;
  std::vector<std::string> memory_variables;
  NamedTexts flag_variables;  // each stands for a flag

 private:
  struct Spelling {
    std::string text;
    const ParserFlag *flag;
    bool is_negative, may_be_shortened;
  };

  void add(std::span<const std::string_view> names, ParserFlag flag, bool may_be_shortened);
  void add_lists(Node lists, bool may_be_shortened);
  const Spelling *find(std::string_view typed) const;
  ParsedArgument parse_flag(std::span<const std::string> words, size_t at) const;

  bool rewrites_flags_ = false, abbreviates_ = false;
  std::vector<std::pair<std::string, int64_t>> suffixes_;
  std::deque<ParserFlag> flags_;
  std::vector<Spelling> spellings_;  // sorted
};

const std::deque<EngineParser> &engine_parsers();
const EngineParser &parser_of(std::string_view engine);

// As Python's int() reads it.
std::optional<int64_t> python_integer(std::string_view text);

}  // namespace accelplan
