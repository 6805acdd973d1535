// Dockerfiles and systemd units: lines of instructions, which a backslash continues.
#include "import/files/finder.hpp"
#include "import/files/readers.hpp"
#include "import/unknown.hpp"

namespace accelplan {
namespace {

struct Instruction {
  int64_t line = 0;
  std::string text;
};

// The word that ends the text of a Dockerfile's RUN <<EOF; empty when it has none.
std::string_view end_of_here_document(std::string_view line) {
  const size_t mark = line.find("<<");
  if (mark == std::string_view::npos || line.substr(mark).starts_with("<<<")) return {};
  line.remove_prefix(std::min(line.find_first_not_of("<-'\"", mark), line.size()));
  return line.empty() || is_digit(line[0]) ? "" : line.substr(0, name_length(line));
}

// In both, a comment may stand between the lines of one instruction.
std::vector<Instruction> instructions_in(std::string_view text) {
  std::vector<Instruction> instructions;
  std::string awaited;
  bool continues = false;
  for (int64_t number = 0; std::string_view line : split_lines(text)) {
    ++number;
    line = trim(line);
    if (!awaited.empty()) {
      if (line == awaited) awaited.clear();
      continue;
    }
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    if (!continues) instructions.push_back({number});
    continues = line.ends_with('\\');
    std::string &whole = instructions.back().text;
    whole += continues ? format("{} ", line.substr(0, line.size() - 1)) : line;
    if (!continues && is_word_of(to_lower(whole.substr(0, whole.find(' '))), "run copy"))
      awaited = end_of_here_document(whole);
  }
  return instructions;
}

void add_assignments(const Words &words, NamedTexts &variables) {
  for (const std::string &word : words) {
    const std::string_view name = variable_set_by(word);
    if (!name.empty()) variables.emplace_back(name, word.substr(name.size() + 1));
  }
}

// A JSON list, or else a line for the shell.
Words docker_command(std::string_view text, Location place) {
  if (!text.starts_with('[')) return {"sh", "-c", std::string(text)};
  try {
    Words words;
    const Document document = Document::from_json(text, place.file);
    for (const Node word : document.root().list()) words.emplace_back(word.text());
    return words;
  } catch (const Error &error) {
    if (error.status() != Status::parse) throw;
    fail_at(place, Status::parse, "syntax", "this is not a JSON list of words in double quotes");
  }
}

// Specifiers such as %h depend on the user.
std::string unit_line(std::string_view text) {
  std::string line;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool is_doubled = at + 1 < text.size() && text[at + 1] == text[at] && contains("%$", text.substr(at, 1));
    const bool is_specifier = text[at] == '%' && !is_doubled;
    line += is_specifier ? unknown_text() : std::string(1, text[at]);
    if (is_doubled || is_specifier) ++at;
  }
  return line;
}

}  // namespace

Jobs jobs_in_dockerfile(const Source &source) {
  if (source.form != SourceForm::dockerfile) return {};
  JobFinder finder(source);
  struct Stage {
    Surroundings around;
    std::optional<Words> entrypoint;
    Words command;
  };
  const Surroundings none;
  Variables variables = finder.variables_for(none);
  std::optional<size_t> global_arguments;  // a mark after those before the first stage
  std::map<std::string, Stage> stages;
  std::string name;
  Stage stage;
  for (const auto &[line, text] : instructions_in(source.text)) {
    const std::string keyword = to_lower(text.substr(0, text.find_first_of(" \t")));
    const std::string_view rest = trim(std::string_view(text).substr(keyword.size()));
    finder.budget.place.line = line;
    if (keyword == "entrypoint" || keyword == "cmd") {
      (keyword == "cmd" ? stage.command : stage.entrypoint.emplace()) = docker_command(rest, {source.name, line});
      stage.around.line = line;
    }
    if (keyword != "from" && keyword != "env" && keyword != "arg") continue;
    if (keyword == "from") variables.take_back(*(global_arguments = global_arguments.value_or(variables.mark())));
    Words words = split_shell_words(variables.interpolate(rest), finder.budget);
    std::erase_if(words, [&](const std::string &word) { return keyword == "from" && word.starts_with("--"); });
    if (words.empty()) continue;
    NamedTexts set;
    if (keyword == "from") {
      stages[std::exchange(name, words.size() > 1 ? to_lower(words.back()) : "")] = std::move(stage);
      const auto base = stages.find(to_lower(words[0]));
      stage = base != stages.end() ? base->second : Stage{{.image = words[0]}};
      finder.spend_on(stage.around);
      for (const Words &each : {stage.command, stage.entrypoint.value_or(Words{})})
        finder.budget.spend(join(each, " ").size());
      set = stage.around.variables;
    } else {
      if (keyword == "env" && !contains(words[0], "="))
        words = {words[0] + "=" + join(std::span(words).subspan(1), " ")};
      add_assignments(words, set);
    }
    // The user's value replaces an ARG's default, as --build-arg does.
    for (const auto &[variable, value] : set)
      variables.set(variable, Words{keyword == "arg" ? finder.value_of(variable, none).value_or(value) : value});
    if (keyword == "env") stage.around.variables.insert(stage.around.variables.end(), set.begin(), set.end());
  }
  finder.add_container(std::move(stage.entrypoint), stage.command, stage.around);
  return std::move(finder.jobs);
}

Jobs jobs_in_unit(const Source &source) {
  if (source.form != SourceForm::unit) return {};
  JobFinder finder(source);
  Surroundings around;
  std::vector<Instruction> starts;
  Words files;
  for (const auto &[line, text] : instructions_in(source.text)) {
    const std::string_view key = trim(std::string_view(text).substr(0, text.find('=')));
    const std::string value = unit_line(trim(std::string_view(text).substr(text.find('=') + 1)));
    // Marks before a path or a program say how to treat it.
    const std::string target = value.substr(std::min(value.find_first_not_of("-@:+!"), value.size()));
    if (key == "Environment") add_assignments(split_shell_words(value, finder.budget), around.variables);
    if (key == "EnvironmentFile") files.push_back(target);
    if (key == "ExecStart") starts.push_back({line, target});
  }
  // They win, wherever they stand.
  for (const std::string &file : files) finder.add_variable_file(file, around);
  for (const auto &[line, text] : starts) {
    around.line = line;
    finder.add_script(text, around);
  }
  return std::move(finder.jobs);
}

}  // namespace accelplan
