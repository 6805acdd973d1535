#include "import/source.hpp"

#include <sys/stat.h>

#include "base/file.hpp"
#include "base/folder.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/yaml_stream.hpp"
#include "import/files/readers.hpp"
#include "import/files/tables.hpp"
#include "import/trainers/readers.hpp"
#include "import/trainers/settings.hpp"

namespace accelplan {
namespace {

constexpr SourceReader kReaders[] = {
    jobs_in_log,    jobs_in_llama_log,       jobs_in_manifests, jobs_in_trainer_config,
    jobs_in_config, jobs_of_unknown_trainer, jobs_in_markdown,  jobs_in_dockerfile,
    jobs_in_unit,   jobs_in_script,
};

constexpr std::pair<std::string_view, SourceForm> kEndings[] = {
    {".sh", SourceForm::script},         {".bash", SourceForm::script},  {".sbatch", SourceForm::script},
    {".slurm", SourceForm::script},      {".yaml", SourceForm::yaml},    {".yml", SourceForm::yaml},
    {".json", SourceForm::yaml},         {".md", SourceForm::markdown},  {".mdx", SourceForm::markdown},
    {".markdown", SourceForm::markdown}, {".service", SourceForm::unit},
};

// A folder may hold checkpoints, data sets and other people's packages. No file that starts a job is this large.
constexpr int64_t kLargestInFolder = 1 << 20;
constexpr std::string_view kForeignFolders[] = {"node_modules", "site-packages", "__pycache__"};

std::optional<SourceForm> form_by_name(std::string_view path) {
  const std::string name = to_lower(path.substr(path.rfind('/') + 1));
  for (const auto &[ending, form] : kEndings) {
    if (name.ends_with(ending)) return form;
  }
  if (contains(name, "dockerfile") || contains(name, "containerfile")) return SourceForm::dockerfile;
  return std::nullopt;
}

enum class SourceOrigin : uint8_t { buffer, file, folder };

Jobs jobs_in_bytes(std::string_view bytes, std::string_view name, SourceOrigin origin,
                   const std::shared_ptr<const Catalog> &catalog, const Options &given) {
  std::string converted;
  const std::string_view text = decode_text(bytes, name, converted);
  const auto form = form_by_name(name);
  const bool may_be_log = !form && !text.starts_with("#!");
  return jobs_in({name, text, form ? *form : form_of_text(text), given, catalog, origin != SourceOrigin::buffer,
                  may_be_log, /*depth=*/0, origin == SourceOrigin::folder});
}

Check require_jobs(Check check, std::string_view name, std::string_view bytes) {
  if (!check.jobs.empty()) return check;
  std::vector<std::string> starts;
  for (const EngineParser &parser : engine_parsers()) starts.push_back(join(parser.first_start(), " "));
  fail_at(
      {name}, Status::not_found, "no_job",
      "no job is here. Looked for commands such as {} in scripts, Dockerfiles, systemd units, Markdown code blocks, "
      "YAML and JSON; for an engine's image, chart values or --config file; for a trainer's command or config; and for "
      "a start-up log{}{}{}",
      join(starts, " or "), contains(bytes, "\u00a0") ? ". It has a no-break space; type a plain one" : "",
      check.warnings.empty() ? "" : ". Not read: ", join(check.warnings, "; "));
}

void read_found_file(const std::string &path, const std::shared_ptr<const Catalog> &catalog, const Options &given,
                     Check &check) {
  std::string bytes;
  try {
    bytes = read_file(path);
    for (CheckedJob &job : jobs_in_bytes(bytes, path, SourceOrigin::folder, catalog, given)) {
      job.is_in_folder = true;
      // Accelerate's and DeepSpeed's files are read with the jobs that name them.
      if (job.trainer && !job.trainer->table->is_trainer()) continue;
      // A document's command may be only an example.
      if (!job.refusal.empty() && form_by_name(path) == SourceForm::markdown) {
        check.warnings.push_back(format("{}:{}: {}", job.file, job.line, job.refusal));
      } else {
        check.jobs.push_back(std::move(job));
      }
    }
  } catch (const Error &error) {
    const bool is_of_options = error.status() == Status::invalid_argument && !is_refusal(error);
    if (error.status() == Status::no_memory || (is_of_options && form_by_name(path) != SourceForm::markdown)) throw;
    if (bytes.empty() || may_start_job(bytes)) check.warnings.emplace_back(error.what());
  }
}

// Links are not followed, since they may lead out of the folder or round in a circle.
void search_folder(const std::string &folder, int64_t depth, const std::shared_ptr<const Catalog> &catalog,
                   const Options &given, Check &check) {
  for (const std::string &name : depth == 0 ? list_folder(folder) : list_folder_if_readable(folder)) {
    if (name.starts_with('.') || std::ranges::count(kForeignFolders, name) > 0) continue;
    const std::string path = folder == "." ? name : format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0) continue;
    if (S_ISDIR(status.st_mode) && depth < limits::kNesting) search_folder(path, depth + 1, catalog, given, check);
    const bool is_log = name.ends_with(".log");
    if (!S_ISREG(status.st_mode) || !(is_log || (form_by_name(name) && status.st_size <= kLargestInFolder))) continue;
    read_found_file(path, catalog, given, check);
  }
}

}  // namespace

SourceForm form_of_text(std::string_view text) {
  constexpr size_t kStart = 1 << 16;
  const std::vector<std::string_view> lines = split_lines(text.substr(0, kStart));
  if (text.starts_with("#!")) return SourceForm::script;
  if (std::ranges::count(lines, "[Service]", trim) > 0) return SourceForm::unit;
  for (const std::string_view line : lines) {
    const std::vector<std::string_view> words = split_words(line);
    if (words.empty() || words[0].starts_with('#')) continue;
    if (words[0] == "FROM" || words[0] == "ARG") return SourceForm::dockerfile;
    const bool is_key = words[0].ends_with(':') && has_only_alphanumerics_and("_-.:\"", words[0]);
    if (is_key || words[0] == "---" || words[0] == "-" || words[0].starts_with('{')) return SourceForm::yaml;
    break;
  }
  const auto is_fence = [](std::string_view line) { return trim(line).starts_with("```"); };
  return std::ranges::any_of(lines, is_fence) ? SourceForm::markdown : SourceForm::plain;
}

Jobs jobs_in(const Source &source) {
  for (const SourceReader read : kReaders) {
    if (Jobs jobs = read(source); !jobs.empty()) return jobs;
  }
  return {};
}

Node Source::documents() const {
  if (parsed) return parsed->root();
  try {
    return parsed.emplace(yaml_stream(form == SourceForm::yaml ? text : "", name)).root();
  } catch (const Error &error) {
    const size_t gap = std::min(text.find("{{-"), text.find("{{ "));
    const int64_t line = 1 + std::ranges::count(text.substr(0, gap), '\n');
    if (error.status() != Status::parse || gap == std::string_view::npos || line > error.line()) throw;
    fail_at({name, line}, Status::parse, "template",
            "this is a template, not YAML. Render it first, as with helm template CHART | accelplan check -");
  }
}

CheckedJob Source::refused_job(std::string_view engine, const Error &error) const {
  if (!is_in_folder || !is_refusal(error)) throw error;
  // The key at fault may be in a file that this one names.
  const bool is_here = error.file() == name;
  return {.engine = std::string(engine),
          .file = std::string(name),
          .line = is_here ? error.line() : 1,
          .refusal = is_here ? error.detail() : error.what()};
}

std::optional<std::string> Source::read_named(std::string_view path) const {
  if (!is_on_disk) return std::nullopt;
  // A container or another machine may know the same file by another path.
  const std::string_view folder = name.substr(0, name.rfind('/') + 1);
  for (const std::string_view tail : {path, path.substr(path.rfind('/') + 1)}) {
    const std::string whole = format("{}{}", folder, tail);
    struct stat status{};
    if (tail.starts_with('/') || ::stat(whole.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    const std::string bytes = read_file(whole);
    std::string converted;
    return std::string(decode_text(bytes, whole, converted));
  }
  return std::nullopt;
}

void append_check(Check &check, Check more) {
  const auto make_room = [](auto &items, size_t count) {
    if (items.size() + count > items.capacity()) items.reserve(2 * items.size() + count);
  };
  make_room(check.jobs, more.jobs.size());
  make_room(check.warnings, more.warnings.size());
  std::ranges::move(more.jobs, std::back_inserter(check.jobs));
  std::ranges::move(more.warnings, std::back_inserter(check.warnings));
}

Check read_buffer(std::string_view bytes, std::string_view name, const std::shared_ptr<const Catalog> &catalog,
                  const Options &given) {
  Jobs jobs = jobs_in_bytes(bytes, name, SourceOrigin::buffer, catalog, given);
  for (CheckedJob &job : jobs) job.is_from_buffer = true;
  return require_jobs({std::move(jobs)}, name, bytes);
}

Check read_path(const std::string &path, const std::shared_ptr<const Catalog> &catalog, const Options &given) {
  Check check;
  std::string bytes;
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
    search_folder(path, 0, catalog, given, check);
  } else {
    bytes = read_file(path);
    check.jobs = jobs_in_bytes(bytes, path, SourceOrigin::file, catalog, given);
  }
  return require_jobs(std::move(check), path, bytes);
}

}  // namespace accelplan
