// One walk that finds the containers and scripts in any YAML or JSON.
#include <list>

#include "import/files/readers.hpp"
#include "import/files/scope.hpp"
#include "import/files/tables.hpp"
#include "import/unknown.hpp"

namespace accelplan {
namespace {

class ManifestWalk {
 public:
  explicit ManifestWalk(const Source &source) : finder_(source), tables_(import_tables()) {}

  Jobs find(Node documents) {
    for (const Node root : documents) {
      ManifestScope scope;
      const bool is_object = root.is(NodeKind::object);
      scope.is_compose = is_object && root["services"] && !root["kind"];
      scope.hardware.is_scheduled = is_object && root["kind"];
      services_ = scope.is_compose ? std::optional(root["services"]) : std::nullopt;
      finder_.first_of_group = finder_.jobs.size();
      finder_.has_ray_cluster = false;
      walk(root, "", scope);
    }
    return std::move(finder_.jobs);
  }

 private:
  struct Inherited {
    std::optional<Node> entrypoint, command;
    std::optional<int64_t> line;  // that asks for them
  };

  // `key` is that of the node, or of the list that it is in.
  void walk(Node node, std::string_view key, const ManifestScope &scope) {
    if (node.is(NodeKind::object)) return walk_object(node, scope);
    if (node.is(NodeKind::string)) return read_text(node, key, scope);
    for (const Node item : node) walk(item, key, scope);
  }

  void walk_object(Node object, const ManifestScope &outer) {
    if (!services_ || !object["extends"]) return walk_members(object, outer, {});
    finder_.spend_on(outer);
    ManifestScope scope = outer;
    Inherited inherited{.line = object["extends"].location().line};
    inherit(object["extends"], *services_, scope, inherited);
    walk_members(object, scope, inherited);
  }

  // From the service that one of compose's extends.
  void inherit(Node extends, Node services, ManifestScope &scope, Inherited &inherited) {
    const ShellBudget::Level level(finder_.budget);
    if (const std::string_view file = text_at(extends, "file"); !file.empty()) {
      const auto text = finder_.read_variable_file(file, scope.missing_variables);
      if (!text) {
        fail_at(extends.location(), Status::not_found, "unknown_value",
                "this service extends one in {}, which is not found here", quote(file));
      }
      services = other_files_.emplace_back(Document::from_yaml(*text, file)).root()["services"];
    }
    finder_.budget.spend(static_cast<size_t>(services.size()));
    const Node base = services[is_scalar(extends) ? extends.text() : text_at(extends, "service")];
    if (!base.is(NodeKind::object)) return;
    if (base["extends"]) inherit(base["extends"], services, scope, inherited);
    OwnKeys own;
    if (auto changed = scope_within(base, scope, finder_, own)) scope = std::move(*changed);
    if (base["entrypoint"]) inherited.entrypoint = base["entrypoint"];
    if (base["command"]) inherited.command = base["command"];
  }

  void walk_members(Node object, const ManifestScope &outer, const Inherited &inherited) {
    OwnKeys own;
    const std::optional<ManifestScope> changed = scope_within(object, outer, finder_, own);
    const ManifestScope &scope = changed ? *changed : outer;
    if (own.is_unused) return;
    const size_t jobs_before = finder_.jobs.size();
    std::optional<Node> entrypoint = inherited.entrypoint, command = inherited.command, arguments;
    for (const Node member : object) {
      const std::string_view key = member.key();
      if (!member) continue;
      if (key == "entrypoint" || key == "entryPoint") {
        entrypoint = member;
      } else if (key == "command" && !member.is(NodeKind::object)) {
        command = member;
      } else if (key == "args" && !member.is(NodeKind::object)) {
        arguments = member;
      } else if (is_scalar(member) || !is_among(key, tables_.skipped_keys)) {
        is_among(key, tables_.fresh_keys) ? walk_fresh(member, scope) : walk(member, key, scope);
      }
    }
    // Kubernetes has a command and arguments, where compose has an entrypoint and a command.
    if (command && !arguments && (entrypoint || scope.is_compose)) command.swap(arguments);
    if (command && !entrypoint) entrypoint = command;
    const bool takes_start = own.is_container || (own.starts_engine && finder_.jobs.size() == jobs_before);
    if (!entrypoint && takes_start && !scope.start.empty()) return read_operator(arguments, scope);
    if (entrypoint || arguments) read_container(entrypoint, arguments, scope, inherited.line);
  }

  // A second group of one service has its own parallelism.
  void walk_fresh(Node node, ManifestScope scope) {
    finder_.spend_on(scope);
    scope.flags.clear();
    scope.hardware.machines.reset();
    walk(node, node.key(), scope);
  }

  // A block's text starts on the line after its | or >.
  int64_t first_line_of(Node scalar) {
    const int64_t line = scalar.location().line;
    if (!contains(scalar.text(), "\n")) return line;
    if (lines_.empty()) lines_ = split_lines(finder_.source.text);
    const std::string_view text = line <= std::ssize(lines_) ? trim(lines_[static_cast<size_t>(line - 1)]) : "";
    const size_t mark = text.find_last_not_of("+-0123456789");
    return mark != std::string_view::npos && (text[mark] == '|' || text[mark] == '>') ? line + 1 : line;
  }

  Surroundings surroundings_at(int64_t line, const ManifestScope &scope) {
    finder_.spend_on(scope);
    Surroundings around = scope;
    around.line = line;
    return around;
  }

  void read_container(std::optional<Node> entrypoint, std::optional<Node> arguments, const ManifestScope &scope,
                      std::optional<int64_t> own_line) {
    // The place of a shell's script, or else of the first word.
    Node place = entrypoint ? *entrypoint : *arguments;
    int64_t line = is_scalar(place) ? first_line_of(place) : place.location().line;
    for (const auto &words : {entrypoint, arguments}) {
      if (!words) continue;
      for (const Node word : *words) {
        if (is_scalar(word) && contains(word.text(), " ") && may_start_job(word.text())) line = first_line_of(word);
      }
    }
    const Surroundings around = surroundings_at(own_line.value_or(line), scope);
    // Outside compose, a command that is one text is for a shell.
    if (entrypoint && is_scalar(*entrypoint) && !arguments && !scope.is_compose) {
      if (may_start_job(entrypoint->text())) finder_.add_script(entrypoint->text(), around);
      return;
    }
    std::optional<Words> first = entrypoint ? std::optional(filled_words(*entrypoint, scope, finder_)) : std::nullopt;
    Words rest = arguments ? filled_words(*arguments, scope, finder_) : Words{};
    if (first && !first->empty() && first->front().starts_with('-')) {
      rest.insert(rest.begin(), first->begin(), first->end());
      first.reset();
    }
    finder_.add_container(std::move(first), rest, around);
  }

  void read_operator(std::optional<Node> arguments, const ManifestScope &scope) {
    Words own = arguments ? filled_words(*arguments, scope, finder_) : Words{};
    for (const auto &[name, value] : scope.variables) {
      if (is_among(name, tables_.argument_variables))
        std::ranges::move(split_shell_words(value, finder_.budget), std::back_inserter(own));
    }
    Words words = split_shell_words(scope.start, finder_.budget);
    const auto start = find_engine_start(words);
    if (!start) return;
    const auto names_model = [&](const std::string &word) { return split(word, '=')[0] == start->parser->model_flag; };
    if (std::ranges::none_of(own, names_model)) words.push_back(scope.model.empty() ? unknown_text() : scope.model);
    words.insert(words.end(), scope.flags.begin(), scope.flags.end());
    std::ranges::move(own, std::back_inserter(words));
    finder_.add_command(std::move(words), surroundings_at(scope.line, scope));
  }

  // Any text may be a script or a whole file, but one with no flag is more likely a name or a description.
  void read_text(Node node, std::string_view key, const ManifestScope &scope) {
    const std::string_view text = node.text();
    if (!contains(text, " ") || is_among(key, tables_.skipped_keys)) return;
    const bool has_lines = contains(trim(text), "\n");
    if (has_lines && form_of_text(text) == SourceForm::yaml) {
      return finder_.add_embedded(text, SourceForm::yaml, first_line_of(node));
    }
    if (!may_start_job(text)) return;
    const bool is_line = is_among(key, tables_.line_keys), is_script = is_line || is_among(key, tables_.script_keys);
    if (!is_script && !contains(text, " -") && !text.starts_with("#!")) return;
    std::string script(text);
    if (is_line) {
      script.clear();
      for (const std::string_view line : split_lines(text)) {
        if (!trim(line).starts_with('#')) script += format("{} ", line.substr(0, line.find_last_not_of("\\ ") + 1));
      }
    }
    try {
      finder_.add_script(script, surroundings_at(first_line_of(node), scope));
    } catch (const Error &error) {
      if (is_script || error.status() != Status::parse) throw;
    }
  }

  JobFinder finder_;
  const ImportTables &tables_;
  std::vector<std::string_view> lines_;
  std::optional<Node> services_;  // of a compose file
  std::list<Document> other_files_;
};

}  // namespace

Jobs jobs_in_manifests(const Source &source) { return ManifestWalk(source).find(source.documents()); }

}  // namespace accelplan
