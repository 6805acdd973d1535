// From a command's words, through its wrappers, to the job that it starts.
#include "import/files/finder.hpp"
#include "import/files/tables.hpp"
#include "import/trainers/readers.hpp"
#include "import/unknown.hpp"
#include "launch/process.hpp"

namespace accelplan {
namespace {

// A $NAME that no shell has expanded waits for a tool such as envsubst, and "..." for the reader.
void mark_gaps(std::string &word) {
  if (word == "..." || word == "…") word = unknown_text();
  const size_t dollar = word.find('$');
  if (dollar == std::string::npos) return;
  const size_t first = std::min(word.find_first_not_of("{(", dollar + 1), word.size());
  const std::string name = word.substr(first, word.find_first_of("}):/,. \"", first) - first);
  if (is_variable_name(name) || first > dollar + 1) word = word.substr(0, dollar) + unknown_text(name);
}

void refuse_no_break_spaces(const Words &words) {
  for (const std::string &word : words) {
    if (word.starts_with('-') && contains(word.substr(0, word.find('=')), "\u00a0"))
      fail(Status::invalid_argument, "bad_argument", "this command has a no-break space; type a plain one");
  }
}

// As the launches that hold a secret start their module, and as scripts do with $PYTHON.
void restore_python(Words &words, size_t at) {
  if (at + 3 < words.size() && words[at + 1] == "-c" && contains(words[at + 2], "runpy.run_module(sys.argv[0]")) {
    words[at + 1] = "-m";
    words.erase(words.begin() + static_cast<int64_t>(at) + 2);
  }
  if (at + 1 < words.size() && words[at].ends_with(kUnknownEnd) && (words[at + 1] == "-m" || words[at + 1] == "-u"))
    words[at] = "python3";
}

// The script after -c, or after -lc and its like.
std::optional<size_t> script_of_shell(const Words &words, size_t shell) {
  for (size_t at = shell + 1; at + 1 < words.size() && words[at].starts_with('-'); ++at) {
    if (!words[at].starts_with("--") && contains(words[at], "c")) return at + (words[at + 1] == "--" ? 2 : 1);
    if (words[at].ends_with('o')) ++at;  // as in -o pipefail
  }
  return std::nullopt;
}

// The file's flags come first, so that the command's own win.
void expand_config(Words &words, const EngineParser &parser, size_t first_argument, const Surroundings &around,
                   JobFinder &finder) {
  const auto flag = std::ranges::find_if(words, [&](const std::string &word) {
    return !parser.config_flag.empty() && split(word, '=')[0] == parser.config_flag;
  });
  if (flag == words.end()) return;
  const bool is_joined = contains(*flag, "=");
  if (!is_joined && flag + 1 == words.end()) return;
  const std::string path = is_joined ? flag->substr(flag->find('=') + 1) : flag[1];
  const auto text = finder.source.read_named(around.path_on_host(path));
  if (!text) return;
  finder.budget.spend(text->size());
  Words flags = flags_of_mapping(Document::from_yaml(*text, path).root(), parser, /*keeps_unknown_keys=*/true);
  words.erase(flag, flag + (is_joined ? 1 : 2));
  const bool names_model = first_argument < words.size() && !words[first_argument].starts_with('-');
  const auto model = std::ranges::find(flags, parser.model_flag);
  if (names_model && model != flags.end()) flags.erase(model, std::ranges::next(model, 2, flags.end()));
  words.insert(words.begin() + static_cast<int64_t>(first_argument) + (names_model ? 1 : 0), flags.begin(),
               flags.end());
}

std::string release_in_tag(std::string_view image, std::string_view engine) {
  image = image.substr(0, image.find('@'));
  const std::string_view tag = image.substr(image.rfind(':') + 1);
  for (const KnownImage &known : import_tables().images) {
    const size_t at = known.tag_start.size() > 1 ? tag.find(known.tag_start) : tag.rfind(known.tag_start, 0);
    if (known.release_of != engine || !contains(image, known.name) || at == std::string_view::npos) continue;
    const std::string_view rest = tag.substr(at + known.tag_start.size());
    const std::string_view version = rest.substr(0, rest.find_first_of("-_"));
    if (has_only_alphanumerics_and(".", version) && parse_version(version)) return std::string(version);
  }
  return {};
}

void narrow_to_visible(AskedHardware &hardware, std::string_view list) {
  if (list.empty() || list == "all" || list.starts_with('-')) return;
  const int64_t count = std::ranges::count(list, ',') + 1;
  hardware.devices = std::min(hardware.devices.value_or(count), count);
}

}  // namespace

void JobFinder::add_engine_command(Words words, const Words &assignments, const Surroundings &around) {
  const auto [parser, first_argument, takes_bare_model] = *find_engine_start(words);
  if (words.size() == first_argument || is_among("--help", words) || is_among("-h", words)) return;
  expand_config(words, *parser, first_argument, around, *this);
  std::ranges::for_each(words, mark_gaps);

  AskedHardware hardware = around.hardware;
  hardware.may_span |= has_ray_cluster || std::ranges::any_of(words, [](const std::string &word) {
                         return is_among(word.substr(0, word.find('=')), import_tables().spanning_flags);
                       });
  // Of the environment, only what bears on the plan is kept, so that no secret of it can reach a mended command.
  NamedTexts variables;
  for (const auto &[name, value] : around.variables) {
    const auto assigns = [&, &own = name](const std::string &word) { return variable_set_by(word) == own; };
    if (parser->reads_variable(name) || std::ranges::any_of(assignments, assigns)) set_flag(variables, name, value);
  }
  Words all;
  for (auto &[name, value] : variables) {
    mark_gaps(value);
    if (has_unknown(value) && is_visibility_variable(name)) continue;
    if (is_among(name, import_tables().device_lists)) narrow_to_visible(hardware, value);
    all.push_back(format("{}={}", name, value));
  }
  std::ranges::move(words, std::back_inserter(all));

  try {
    refuse_no_break_spaces(all);
    CheckedJob job = read_job(std::move(all), source.given);
    job.hardware = std::move(hardware);
    job.version = release_in_tag(around.image, job.engine);
    add_job(std::move(job), around);
  } catch (const Error &error) {
    add_job(source.refused_job(parser->engine, error.at({source.name, around.line})), around);
  }
}

void JobFinder::add_command(Words words, Surroundings around) {
  const ShellBudget::Level level(budget);
  const ImportTables &tables = import_tables();
  Words assignments;
  bool is_wrapped = false;
  for (size_t at = 0; at < words.size(); ++at) {
    restore_python(words, at);
    const std::string &word = words[at];
    const std::span<const std::string> command = std::span(words).subspan(at), arguments = command.subspan(1);
    const std::string_view program = program_of(word);
    budget.spend(word.size());
    if (const std::string_view name = variable_set_by(word); !name.empty()) {
      around.variables.emplace_back(name, word.substr(name.size() + 1));
      assignments.push_back(word);
      continue;
    }
    if (find_engine_start(command)) return add_engine_command({command.begin(), command.end()}, assignments, around);
    if (Jobs found = jobs_of_trainer_command(command, assignments, around, source); !found.empty()) {
      for (CheckedJob &job : found) add_job(std::move(job), around);
      return;
    }

    if (is_among(program, tables.shells)) {
      const size_t script = script_of_shell(words, at).value_or(words.size());
      if (script >= words.size()) return;
      const auto own = std::span(words).subspan(std::min(script + 2, words.size()));
      add_script(words[script], around, {own.begin(), own.end()});
      return;
    }
    if (is_wrapped && contains(word, " ") && may_start_job(word)) {
      const size_t first = word.starts_with("--") ? word.find('=') + 1 : 0;  // as in sbatch --wrap=
      add_script(word.substr(first), around);
      return;
    }
    if (is_among(program, tables.container_tools)) {
      const auto verb = std::ranges::find_if(arguments, [](auto &each) { return each != "container"; });
      if (verb != arguments.end() && *verb == "run")
        return add_docker_run({verb + 1, arguments.end()}, std::move(around));
      if (verb == arguments.end() || *verb != "exec") return;
    } else if (is_among(program, tables.slurm_tools)) {
      read_slurm_flags(arguments, *source.catalog, around.hardware);
    } else if (is_wrapped && word.starts_with("docker://")) {
      around.image = word;
      if (!arguments.empty() && arguments[0].starts_with('-'))
        return add_container(std::nullopt, {arguments.begin(), arguments.end()}, around);
    } else if (is_wrapped ? is_among(program, tables.not_wrappers) && (word != "-v" || words[at - 1] == "command")
                          : !is_among(program, tables.wrappers) && !word.ends_with(kUnknownEnd)) {
      return;
    }
    is_wrapped = true;
  }
}

}  // namespace accelplan
