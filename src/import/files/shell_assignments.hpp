#pragma once

#include <span>

#include "import/files/variables.hpp"

namespace accelplan {

// The name that a word such as NAME=VALUE, NAME+=(ITEMS) or NAME[1]=VALUE sets; empty for any other.
std::string_view assigned_name(std::string_view word);

// The statements of a script that set its variables. Their words are as written, with quotes.
class ShellAssignments {
 public:
  ShellAssignments(Variables &variables, ShellBudget &budget) : variables_(variables), budget_(budget) {}

  void assign(std::string_view word);
  // Such as export, local, let and set. False for any other program.
  bool run_builtin(std::string_view program, std::span<const std::string_view> words);
  // Of let, or between (( and )).
  void run_arithmetic(std::string_view expression);

  // Around a call. A variable that is made local in it then gets its value back.
  void enter_scope() { scopes_.emplace_back(); }
  void make_local(std::string_view name);
  void leave_scope();

 private:
  void declare(std::string_view program, std::span<const std::string_view> words);
  void run_set(std::span<const std::string_view> words);

  Variables &variables_;
  ShellBudget &budget_;
  std::vector<Variables::Changes> scopes_;
  bool exports_all_ = false;
};

}  // namespace accelplan
