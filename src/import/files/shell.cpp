// Follows a script's branches, loops and functions to the commands that it would run.
#include <list>

#include "import/files/finder.hpp"
#include "import/files/shell_assignments.hpp"
#include "import/files/shell_conditions.hpp"
#include "import/files/shell_syntax.hpp"
#include "import/files/tables.hpp"
#include "import/unknown.hpp"

namespace accelplan {
namespace {

// Whether each of these statements has cut the commands in hand short.
struct Jumps {
  Truth continues = false, breaks = false, returns = false;

  void add(const Jumps &more, Truth condition) {
    for (const auto kind : {&Jumps::continues, &Jumps::breaks, &Jumps::returns})
      this->*kind = either(this->*kind, both(condition, more.*kind));
  }
};

class ShellFollower {
 public:
  ShellFollower(JobFinder &finder, const Surroundings &around, Words arguments)
      : finder_(finder),
        around_(around),
        variables_(finder.variables_for(around)),
        assignments_(variables_, finder.budget),
        missing_variables_(around.missing_variables) {
    variables_.set_arguments(std::move(arguments));
  }

  NamedTexts follow(std::string_view text) {
    run(parse(text, {finder_.source.name, around_.line}));
    // Something that we cannot see may call the others.
    for (auto &[name, function] : functions_) {
      if (!function.was_called && !function.is_borrowed) call(function, {});
    }
    return variables_.exported();
  }

 private:
  using Kind = ShellCommand::Kind;
  using Follows = ShellCommand::Follows;
  struct Function {
    const ShellCommand *body = nullptr;
    bool is_borrowed = false;  // from another file
    bool was_called = false, is_running = false;
  };
  struct Script {
    std::string text;
    ShellCommand body;
  };

  const ShellCommand &parse(std::string_view text, Location start) {
    Script &script =
        scripts_.emplace_back(Script{mark_templates(contains(text, "\r") ? join(split_lines(text), "\n") : text)});
    finder_.budget.spend(script.text.size());
    return script.body = parse_shell(script.text, start);
  }

  Truth run(const ShellCommand &command) {
    const ShellBudget::Level level(finder_.budget);
    finder_.budget.spend(0);
    switch (command.kind) {
      case Kind::simple: return run_simple(command);
      case Kind::group: return run_group(command);
      case Kind::subshell: return run_subshell(command);
      case Kind::negation: return negation(run(command.children[0]));
      case Kind::branches: run_branches(command); break;
      case Kind::loop: run_loop(command); break;
      case Kind::each: run_each(command); break;
      case Kind::cases: run_cases(command); break;
      case Kind::function: define(command); break;
    }
    return std::nullopt;
  }

  void define(const ShellCommand &command) {
    Function &function = functions_[std::string(command.words[0])];
    function.body = &command.children[0];
    function.is_borrowed = borrowing_line_ != 0;
  }

  // A job in a branch that is not taken is still one that the file can start, but its jumps do not count.
  Truth run_if(Truth is_taken, const ShellCommand &command) {
    Jumps outer = std::exchange(jumps_, {});
    const Truth result = run(command);
    outer.add(jumps_, is_taken);
    jumps_ = outer;
    return result;
  }

  void run_branch(Truth is_taken, const ShellCommand &command, Variables::Changes &uncertain) {
    const size_t mark = variables_.mark();
    run_if(is_taken, command);
    if (is_taken == true) return;
    Variables::Changes changes = variables_.take_back(mark);
    if (!is_taken) uncertain.merge(changes);
  }

  Truth run_group(const ShellCommand &group) {
    ConditionalRun rest(variables_), chain(variables_);
    Truth last = true, is_reached = true;
    for (Follows before = Follows::always; const ShellCommand &command : group.children) {
      const Follows follows = command.follows;
      if (follows != Follows::success || before == Follows::failure) chain.end();
      before = follows;
      if (follows == Follows::always) {
        const Truth leaves_pass = either(jumps_.continues, jumps_.breaks);
        if (leaves_pass == true) break;
        is_reached = rest.goes_on_if(negation(either(leaves_pass, jumps_.returns)));
      }
      const Truth is_taken = follows == Follows::always ? true : follows == Follows::success ? last : negation(last);
      const Truth result = run_if(both(is_reached, chain.goes_on_if(is_taken)), command);
      last = follows == Follows::always    ? result
             : follows == Follows::success ? both(last, result)
                                           : either(last, result);
    }
    chain.end();
    rest.end();
    return last;
  }

  Truth run_subshell(const ShellCommand &command) {
    const size_t mark = variables_.mark();
    const Jumps outer = std::exchange(jumps_, {});
    const Truth result = run_group(command);
    jumps_ = outer;
    variables_.take_back(mark);
    return result;
  }

  // The first whose condition holds.
  template <typename Condition>
  void run_choice(std::span<const ShellCommand *const> bodies, const Condition &condition) {
    Truth is_settled = false;
    Variables::Changes uncertain;
    for (size_t i = 0; i < bodies.size(); ++i) {
      const Truth holds = condition(i);
      run_branch(both(negation(is_settled), holds), *bodies[i], uncertain);
      is_settled = either(is_settled, holds);
    }
    variables_.make_uncertain(uncertain);
  }

  void run_branches(const ShellCommand &command) {
    const std::vector<ShellCommand> &parts = command.children;
    std::vector<const ShellCommand *> bodies;
    for (size_t i = 0; i < parts.size(); i += 2) bodies.push_back(&parts[std::min(i + 1, parts.size() - 1)]);
    run_choice(bodies, [&](size_t i) { return 2 * i + 1 < parts.size() ? run_if(false, parts[2 * i]) : Truth(true); });
  }

  void run_cases(const ShellCommand &command) {
    const std::string subject = variables_.expand_whole(command.words[0]);
    std::vector<const ShellCommand *> bodies;
    bodies.reserve(command.children.size());
    for (const ShellCommand &body : command.children) bodies.push_back(&body);
    run_choice(bodies, [&](size_t i) {
      Truth matches = false;
      for (const std::string_view word : bodies[i]->words)
        matches = either(matches, matches_pattern(subject, variables_.expand_whole(word)));
      return matches;
    });
  }

  // A script is read as if it had no arguments, so the loop that parses them changes nothing.
  void run_loop(const ShellCommand &command) {
    const auto parses_arguments = [](const ShellCommand &condition) {
      return std::ranges::any_of(condition.words,
                                 [](std::string_view word) { return contains(word, "$#") || word == "getopts"; });
    };
    const bool is_skipped =
        variables_.arguments().empty() && std::ranges::any_of(command.children[0].children, parses_arguments);
    Variables::Changes uncertain;
    run(command.children[0]);
    run_branch(is_skipped ? Truth(false) : std::nullopt, command.children[1], uncertain);
    variables_.make_uncertain(uncertain);
    jumps_.continues = jumps_.breaks = false;
  }

  void run_each(const ShellCommand &command) {
    if (command.words.empty()) return;
    Words values;
    for (const std::string_view word : std::span(command.words).subspan(1)) variables_.expand(word, values);
    if (command.words[0].starts_with("((")) values = {unknown_text()};
    ConditionalRun passes(variables_);
    for (std::string &value : values) {
      const Truth is_reached = passes.goes_on_if(negation(either(jumps_.breaks, jumps_.returns)));
      if (is_reached == false) break;
      if (value.find_first_of("*{") != std::string::npos) value = unknown_text();
      variables_.set(command.words[0], Words{std::move(value)});
      run_if(is_reached, command.children[0]);
    }
    passes.end();
    jumps_.continues = jumps_.breaks = false;
  }

  // A function's or a sourced file's. Jobs in another file's text are reported at the line of ours that leads there.
  Truth run_body(const ShellCommand &body, bool is_borrowed) {
    const int64_t outer_line = borrowing_line_;
    if (is_borrowed && outer_line == 0) borrowing_line_ = finder_.budget.place.line;
    const Jumps outer = std::exchange(jumps_, {});
    const Truth result = run(body);
    borrowing_line_ = outer_line;
    return std::exchange(jumps_, outer).returns == false ? result : std::nullopt;
  }

  Truth call(Function &function, Words arguments, std::span<const std::string_view> assignments = {}) {
    if (function.is_running) return std::nullopt;
    function.was_called = function.is_running = true;
    assignments_.enter_scope();
    for (const std::string_view word : assignments) {
      assignments_.make_local(assigned_name(word));
      assignments_.assign(word);
      variables_.export_name(assigned_name(word));
    }
    assignments_.make_local("@");
    variables_.set_arguments(std::move(arguments));
    const Truth result = run_body(*function.body, function.is_borrowed);
    assignments_.leave_scope();
    function.is_running = false;
    return result;
  }

  void source(const std::string &path) {
    const auto text = finder_.read_variable_file(path, missing_variables_);
    // A file of the same name in another folder is taken for the one beside ours, which may be ours.
    if (!text || *text == finder_.source.text || is_among(*text, being_sourced_)) return;
    being_sourced_.push_back(*text);
    run_body(parse(*text, {path, 1}), /*is_borrowed=*/true);
    being_sourced_.pop_back();
  }

  // As in `export $(grep -v '^#' .env | xargs)`.
  void export_files_named_in(std::string_view word) {
    for (const std::string &each : split_shell_words(word.substr(0, word.find_first_of(")|")), finder_.budget)) {
      if (!contains(each, "env")) continue;
      for (auto &[name, value] : finder_.variables_in_file(each, missing_variables_)) {
        variables_.set(name, Words{std::move(value)});
        variables_.export_name(name);
      }
    }
  }

  Truth run_simple(const ShellCommand &command) {
    finder_.budget.place.line = borrowing_line_ != 0 ? borrowing_line_ : command.line;
    const auto program = std::ranges::find_if(command.words, [](auto word) { return assigned_name(word).empty(); });
    if (program == command.words.end()) {
      for (const std::string_view word : command.words) assignments_.assign(word);
      return true;
    }
    const std::span<const std::string_view> before(command.words.begin(), program),
        rest(program + 1, command.words.end());
    if (*program == "export" && !rest.empty() && rest[0].starts_with("$(")) export_files_named_in(rest[0]);
    if (assignments_.run_builtin(*program, rest)) return true;
    if (program->starts_with("((")) {
      assignments_.run_arithmetic(program->substr(2, program->size() - 4));
      return std::nullopt;
    }

    Words words;
    if (is_word_of(*program, "[ [[ test")) {
      for (const std::string_view word : rest) words.push_back(variables_.expand_whole(word));
      if (*program != "test" && !words.empty()) words.pop_back();
      return truth_of_test(words);
    }
    for (const std::string_view word : std::span(program, command.words.end())) variables_.expand(word, words);
    return words.empty() ? true : run_program(command, before, std::move(words));
  }

  Truth run_program(const ShellCommand &command, std::span<const std::string_view> assignments, Words words) {
    const std::string program = words[0];
    const auto arguments = std::span(words).subspan(1);
    if (const auto function = functions_.find(program); function != functions_.end())
      return call(function->second, {arguments.begin(), arguments.end()}, assignments);
    if (program == "continue") jumps_.continues = true;
    if (program == "break") jumps_.breaks = true;
    if (program == "return") jumps_.returns = true;
    if ((program == "source" || program == ".") && !arguments.empty()) source(arguments[0]);
    if (program == "ray" && std::ranges::count(arguments, "start") > 0) finder_.has_ray_cluster = true;
    if (program == "eval") return evaluate(join(arguments, " "), assignments);
    if (command.here_document) read_here_document(*command.here_document, words);
    if (std::ranges::any_of(words, may_start_job)) {
      Words variables;
      for (const std::string_view word : assignments) variables.push_back(variables_.expand_whole(word));
      words.insert(words.begin(), variables.begin(), variables.end());
      finder_.add_command(std::move(words), surroundings_at(finder_.budget.place.line));
    }
    if (program == "false") return false;
    return is_among(program, import_tables().sure_programs) ? Truth(true) : std::nullopt;
  }

  Truth evaluate(std::string_view text, std::span<const std::string_view> assignments) {
    Function code{.is_borrowed = true};
    try {
      code.body = &parse(text, finder_.budget.place);
    } catch (const Error &error) {
      if (error.status() != Status::parse || may_start_job(text)) throw;
      return std::nullopt;
    }
    return call(code, variables_.arguments(), assignments);
  }

  Surroundings surroundings_at(int64_t line) {
    finder_.spend_on(around_);
    Surroundings around = around_;
    around.line = line;
    around.variables = variables_.exported();
    around.missing_variables = missing_variables_;
    around.has_taken_default |= variables_.has_taken_default();
    return around;
  }

  void read_here_document(const HereDocument &document, const Words &command) {
    const std::string text = document.is_literal ? std::string(document.text) : variables_.interpolate(document.text);
    if (!may_start_job(text)) return;
    const auto runs_it = [](const std::string &word) {
      return is_among(program_of(word), import_tables().shells) || program_of(word) == "ssh";
    };
    const int64_t line = borrowing_line_ != 0 ? borrowing_line_ : document.line;
    if (text.starts_with("#!") || contains(text, "#SBATCH") || form_of_text(text) != SourceForm::plain) {
      finder_.add_embedded(text, std::nullopt, line);
    } else if (std::ranges::any_of(command, runs_it)) {  // any other is mostly a script's help
      finder_.add_script(text, surroundings_at(line));
    }
  }

  JobFinder &finder_;
  const Surroundings &around_;
  Variables variables_;
  ShellAssignments assignments_;
  Words missing_variables_, being_sourced_;
  std::list<Script> scripts_;  // that functions point into
  std::map<std::string, Function> functions_;
  Jumps jumps_;
  int64_t borrowing_line_ = 0;
};

}  // namespace

NamedTexts JobFinder::add_script(std::string_view text, const Surroundings &around, Words arguments) {
  const ShellBudget::Level level(budget);
  return ShellFollower(*this, around, std::move(arguments)).follow(text);
}

}  // namespace accelplan
