#include "import/files/finder.hpp"

#include "import/files/scope.hpp"
#include "import/files/shell_syntax.hpp"
#include "import/files/tables.hpp"
#include "import/unknown.hpp"
#include "launch/process.hpp"
#include "select/runtime.hpp"

namespace accelplan {
namespace {

// Each is compared with those before it.
constexpr size_t kMostJobsCompared = 64;

std::string settings_of(const CheckedJob &job) {
  Options options = job.command.options;
  options.env.clear();
  JsonWriter json;
  json.object([&] {
    write_option_fields(json, options,
                        {OptionScope::plan, OptionScope::serving, OptionScope::training, OptionScope::hardware});
  });
  return json.take();
}

bool is_same_job(const CheckedJob &a, const CheckedJob &b) {
  const bool may_be = (a.line == b.line && a.command.words == b.command.words) ||
                      (machines_of(a) > 1 && machines_of(a) == machines_of(b));
  return may_be && a.engine == b.engine && a.model == b.model && settings_of(a) == settings_of(b);
}

bool is_worker(const CheckedJob &job) {
  const EngineParser *parser = job.command.parser;
  return parser != nullptr && !parser->worker_flag.empty() && is_among(parser->worker_flag, job.command.words);
}

// In a file of variables, quotes or a backslash take a value past its line, and a comment may follow it.
size_t end_of_value(std::string_view text, size_t at) {
  const bool is_quoted = at < text.size() && (text[at] == '"' || text[at] == '\'');
  if (const size_t end = is_quoted ? end_of_shell_group(text, at) : at; end != std::string_view::npos) at = end;
  for (; at < text.size() && text[at] != '\n' && text.substr(at, 2) != " #"; ++at) {
    if (text[at] == '\\') ++at;
  }
  return at;
}

}  // namespace

void Surroundings::add_mount(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() > 1 && parts[1].starts_with('/')) mounts.emplace_back(parts[1], parts[0]);
}

std::string Surroundings::path_on_host(std::string_view path) const {
  const NamedText *nearest = nullptr;
  for (const NamedText &mount : mounts) {
    const bool holds_it =
        path == mount.first || path.starts_with(mount.first + (mount.first.ends_with('/') ? "" : "/"));
    if (holds_it && (nearest == nullptr || mount.first.size() > nearest->first.size())) nearest = &mount;
  }
  if (nearest == nullptr) return std::string(path);
  return path == nearest->first ? nearest->second
                                : format("{}/{}", nearest->second, path.substr(nearest->first.size()));
}

void JobFinder::add_job(CheckedJob job, const Surroundings &around) {
  for (const std::string &name : around.has_taken_default ? around.missing_variables : Words{}) {
    job.unread.push_back("the variables of " + name);
    job.command.unread.push_back({job.unread.back(), Bearing::memory});
  }
  job.file = source.name;
  job.line = around.line;
  job.catalog = source.catalog;
  const size_t first = std::max(first_of_group, jobs.size() - std::min<size_t>(jobs.size(), kMostJobsCompared));
  for (size_t i = jobs.size(); i-- > first;) {
    if (!is_same_job(jobs[i], job)) continue;
    if (is_worker(jobs[i]) && !is_worker(job)) jobs[i] = std::move(job);
    return;
  }
  budget.spend(sizeof(CheckedJob));
  jobs.push_back(std::move(job));
}

void JobFinder::add_embedded(std::string_view text, std::optional<SourceForm> form, int64_t line) {
  budget.spend(text.size() * kMostEmbeddings);
  if (source.depth == kMostEmbeddings) return;
  // YAML takes no control characters, so unknown text goes back to the form that it had.
  std::string plain;
  for (const char c : text) plain += c == kUnknownStart ? "${" : c == kUnknownEnd ? "}" : std::string(1, c);
  const Source inner{source.name,
                     plain,
                     form ? *form : form_of_text(plain),
                     source.given,
                     source.catalog,
                     source.is_on_disk,
                     /*may_be_log=*/false,
                     source.depth + 1,
                     source.is_in_folder};
  try {
    for (CheckedJob &job : jobs_in(inner)) {
      job.line += line - 1;
      budget.spend(sizeof(CheckedJob));
      jobs.push_back(std::move(job));
    }
  } catch (const Error &error) {
    if (error.status() == Status::parse) return;
    throw Error(error.status(), error.reason(), error.detail(), {source.name, error.line() + line - 1});
  }
}

std::optional<std::string> JobFinder::outside_value(std::string_view name, const AskedHardware &hardware) const {
  if (const auto given = setting_value(source.given.set_env, name)) return std::string(*given);
  if (hardware.devices && is_among(name, import_tables().device_counts)) return format("{}", *hardware.devices);
  if ((hardware.machines || hardware.devices) && is_among(name, import_tables().machine_counts))
    return format("{}", hardware.machines.value_or(1));
  return std::nullopt;
}

std::optional<std::string> JobFinder::value_of(std::string_view name, const Surroundings &around) {
  const auto own = std::find_if(around.variables.rbegin(), around.variables.rend(),
                                [&](const NamedText &variable) { return variable.first == name; });
  const bool is_set = own != around.variables.rend();
  budget.spend(around.variables.size() + (is_set ? own->second.size() : 0));
  auto outside = is_set && !has_unknown(own->second) ? std::nullopt : outside_value(name, around.hardware);
  return is_set && !outside ? own->second : outside;
}

Variables &JobFinder::project_variables() {
  if (project_variables_) return *project_variables_;
  project_.variables = variables_in_file(".env", project_.missing_variables);
  std::erase_if(project_.variables, [&](const NamedText &each) { return outside_value(each.first, {}).has_value(); });
  return project_variables_.emplace(variables_for(project_));
}

void JobFinder::spend_on(const Surroundings &around) {
  budget.spend(around.image.size() + around.hardware.device_ids.size() + around.hardware.slice.size());
  for (const NamedTexts *list : {&around.variables, &around.mounts}) {
    for (const auto &[name, value] : *list) budget.spend(name.size() + value.size());
  }
  for (const std::string &name : around.missing_variables) budget.spend(name.size());
}

Variables JobFinder::variables_for(const Surroundings &around) {
  Variables variables(budget, [this, &around](std::string_view name) { return outside_value(name, around.hardware); });
  for (const auto &[name, value] : around.variables) {
    budget.spend(value.size());
    variables.set(name, Words{value});
    variables.export_name(name);
  }
  return variables;
}

std::optional<std::string> JobFinder::read_variable_file(std::string_view path, Words &missing) {
  constexpr size_t kCostOfAFile = 1 << 16;
  budget.spend(kCostOfAFile);
  auto text = source.read_named(path);
  if (text) budget.spend(text->size());
  const std::string_view base = path.substr(path.rfind('/') + 1);
  const std::string name(has_unknown(base) ? "a file" : base);
  const auto is_named = [&](const std::string &part) { return contains(path, part); };
  if (!text && std::ranges::none_of(import_tables().setup_files, is_named) && !is_among(name, missing))
    missing.push_back(name);
  return text;
}

NamedTexts JobFinder::variables_in_file(std::string_view path, Words &missing) {
  const std::string whole = join(split_lines(read_variable_file(path, missing).value_or("")), "\n");
  const Surroundings none;
  Variables known = variables_for(none);
  NamedTexts variables;
  for (std::string_view text = trim(whole); !text.empty();) {
    if (text.starts_with("export ")) text = trim(text.substr(text.find(' ')));
    const std::string_view name = variable_set_by(text.substr(0, text.find('\n')));
    const size_t end = name.empty() ? text.find('\n') : end_of_value(text, name.size() + 1);
    if (!name.empty()) {
      variables.emplace_back(name, known.expand_whole(trim(text.substr(0, end).substr(name.size() + 1))));
      known.set(name, Words{variables.back().second});
    }
    text = trim(text.substr(std::min(text.find('\n', end), text.size())));
  }
  return variables;
}

void JobFinder::add_variable_file(std::string_view path, Surroundings &around) {
  std::ranges::move(variables_in_file(path, around.missing_variables), std::back_inserter(around.variables));
}

std::optional<Node> JobFinder::config_map(std::string_view name) {
  if (!config_maps_) {
    const auto add = [&, &maps = config_maps_.emplace()](Node object) {
      if (text_at(object, "kind") == "ConfigMap") maps.emplace(text_at(object["metadata"], "name"), object["data"]);
    };
    for (const Node root : source.documents()) {
      add(root);
      if (text_at(root, "kind") != "List") continue;
      for (const Node item : root["items"]) add(item);
    }
  }
  return config_maps_->count(name) == 1 ? std::optional(config_maps_->find(name)->second) : std::nullopt;
}

std::string mark_templates(std::string_view text) {
  std::string marked;
  for (size_t open = text.find("{{"); open != std::string_view::npos; open = text.find("{{")) {
    const size_t close = text.find("}}", open);
    if (close == std::string_view::npos) break;
    marked += text.substr(0, open);
    if (marked.ends_with('$')) marked.pop_back();
    marked += unknown_text();
    text.remove_prefix(close + 2);
  }
  return marked += text;
}

}  // namespace accelplan
