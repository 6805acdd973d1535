#include "import/files/finder.hpp"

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

}  // namespace

void JobFinder::add_job(CheckedJob job, const Surroundings &around) {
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
  project_.variables = variables_in_file(".env");
  std::erase_if(project_.variables, [&](const NamedText &each) { return outside_value(each.first, {}).has_value(); });
  return project_variables_.emplace(variables_for(project_));
}

void JobFinder::spend_on(const Surroundings &around) {
  budget.spend(around.image.size() + around.hardware.device_ids.size() + around.hardware.slice.size());
  for (const auto &[name, value] : around.variables) budget.spend(name.size() + value.size());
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

NamedTexts JobFinder::variables_in_file(std::string_view path) {
  constexpr size_t kCostOfAFile = 1 << 16;
  budget.spend(kCostOfAFile);
  const std::string text = source.read_named(path).value_or("");
  budget.spend(text.size());
  const Surroundings none;
  Variables known = variables_for(none);
  NamedTexts variables;
  for (std::string_view line : split_lines(text)) {
    if (line.starts_with("export ")) line = trim(line.substr(line.find(' ')));
    const std::string_view name = line.substr(0, line.find('='));
    if (name.size() == line.size() || !is_variable_name(name)) continue;
    const std::string_view value = line.substr(name.size() + 1);
    variables.emplace_back(name, known.expand_whole(trim(value.substr(0, value.find(" #")))));
    known.set(name, Words{variables.back().second});
  }
  return variables;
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
