#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/named_texts.hpp"

namespace accelplan {

using Words = std::vector<std::string>;

// Bounds the work on one file, which variables, loops and functions could multiply without end.
class ShellBudget {
 public:
  ShellBudget(std::string_view file, size_t file_size);
  void spend(size_t bytes);

  // One level of a script, function or expansion within another.
  class Level {
   public:
    explicit Level(ShellBudget &budget);
    Level(const Level &) = delete;
    Level &operator=(const Level &) = delete;
    ~Level() { --budget_.depth_; }

   private:
    ShellBudget &budget_;
  };

  Location place;  // of the command in hand

 private:
  int64_t left_, depth_ = 0;
};

// A shell's variables, and the expansion of words with them. What it cannot know becomes unknown text.
class Variables {
 public:
  // Gives the variables that come from outside the file, where those are known.
  using Outside = std::function<std::optional<std::string>(std::string_view name)>;

  Variables(ShellBudget &budget, Outside outside) : budget_(budget), outside_(std::move(outside)) {}

  // An array has an item for each element. Empty when it is not set.
  std::optional<Words> find(std::string_view name) const;
  void set(std::string_view name, std::optional<Words> items);
  void export_name(std::string_view name) { values_[std::string(name)].is_exported = true; }
  NamedTexts exported() const;

  // A word as the shell would pass it: as none, one or several.
  void expand(std::string_view word, Words &fields);
  // As in an assignment, where nothing is split.
  std::string expand_whole(std::string_view word);
  // As in a compose file or a here-document, where quotes are plain text. $$ is $.
  std::string interpolate(std::string_view text);

  // What has been set since a mark can be taken back, which gives the values that it had by then.
  using Changes = std::map<std::string, std::optional<Words>>;
  size_t mark() const { return journal_.size(); }
  Changes take_back(size_t mark);
  // For changes that may or may not have happened.
  void make_uncertain(const Changes &changes);

  // $1 and the rest.
  Words arguments() const { return find("@").value_or(Words{}); }
  void set_arguments(Words arguments) { set("@", std::move(arguments)); }

  // Unknown text, unless it is whole numbers with + - * / % and brackets.
  std::string arithmetic(std::string_view expression);
  // Whether some ${NAME:-default} has taken its default.
  bool has_taken_default() const { return has_taken_default_; }

 private:
  struct Value {
    std::optional<Words> items;
    bool is_exported = false;
  };
  class Fields;

  void expand_into(std::string_view word, bool is_quoted, Fields &fields);
  // Returns where it ends.
  size_t expand_dollar(std::string_view text, size_t at, bool is_quoted, Fields &fields);
  void expand_braces(std::string_view inside, bool is_quoted, Fields &fields);

  ShellBudget &budget_;
  Outside outside_;
  std::map<std::string, Value, std::less<>> values_;
  std::vector<std::pair<std::string, std::optional<Words>>> journal_;
  bool has_taken_default_ = false;
};

// Of the letters, digits and underscores that it starts with.
size_t name_length(std::string_view text);

// Into words, by quotes and backslashes alone.
Words split_shell_words(std::string_view text, ShellBudget &budget);

}  // namespace accelplan
