#include "base/checked.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "import/files/finder.hpp"
#include "import/files/readers.hpp"
#include "import/files/tables.hpp"

namespace accelplan {
namespace {

constexpr std::string_view kDirective = "#SBATCH";

// As gpu, gpu:8, gpu:h100:8 or, without the first word, h100:8.
std::optional<int64_t> read_slurm_gpus(std::string_view text, const Catalog &catalog, AskedHardware &hardware) {
  std::vector<std::string_view> parts = split(text, ':');
  if (parts.front() == "gpu") parts.erase(parts.begin());
  const auto count = parts.empty() ? std::nullopt : device_count_in(parts.back());
  if (parts.size() > (count ? 1 : 0)) hardware.card = card_called(catalog, parts.front(), "slurm");
  return count || parts.size() > 1 ? count : 1;
}

}  // namespace

void read_slurm_flags(std::span<const std::string> words, const Catalog &catalog, AskedHardware &hardware) {
  hardware.is_scheduled = true;
  std::optional<int64_t> in_all, per_task, tasks, tasks_per_machine;
  for (size_t at = 0; at < words.size() && words[at].starts_with('-'); ++at) {
    const std::string_view word = words[at];
    const size_t end = word.starts_with("--") ? word.find('=') : 2;
    const std::string_view name = word.substr(0, end);
    std::string_view value = end < word.size() ? word.substr(end + (word[end] == '=' ? 1 : 0)) : "";
    const bool is_followed = at + 1 < words.size() && !words[at + 1].starts_with('-');
    if (end >= word.size() && is_followed && !find_engine_start(words.subspan(at + 1))) value = words[++at];
    if (name == "--nodes" || name == "-N") hardware.machines = device_count_in(value.substr(0, value.find('-')));
    if (name == "--gpus-per-node") hardware.devices = read_slurm_gpus(value, catalog, hardware);
    if (name == "--gpus" || name == "-G") in_all = read_slurm_gpus(value, catalog, hardware);
    if (name == "--gpus-per-task") per_task = read_slurm_gpus(value, catalog, hardware);
    if (name == "--ntasks" || name == "-n") tasks = device_count_in(value);
    if (name == "--ntasks-per-node") tasks_per_machine = device_count_in(value);
    for (const std::string_view resource : split(name == "--gres" ? value : "", ',')) {
      if (split(resource, ':')[0] == "gpu") hardware.devices = read_slurm_gpus(resource, catalog, hardware);
    }
  }
  if (in_all) hardware.devices = std::max<int64_t>(1, *in_all / hardware.machines.value_or(1));
  if (!per_task || hardware.devices) return;
  const int64_t each = tasks_per_machine.value_or(ceil_div(tasks.value_or(1), hardware.machines.value_or(1)));
  hardware.devices = std::min(*per_task * each, limits::kDevices);
}

Jobs jobs_in_script(const Source &source) {
  if (source.form != SourceForm::script && source.form != SourceForm::plain) return {};
  JobFinder finder(source);
  Surroundings around;
  Words directives;
  std::string text;
  // Slurm reads directives up to the first command. A line with a prompt was copied with the script.
  for (bool is_header = true; const std::string_view line : split_lines(source.text)) {
    is_header &= trim(line).empty() || trim(line).starts_with('#') || line.starts_with("$ ");
    if (is_header && line.starts_with(kDirective)) {
      const std::string_view flags = line.substr(kDirective.size());
      std::ranges::move(
          split_shell_words(flags.substr(0, std::min(flags.find(" #"), flags.find("\t#"))), finder.budget),
          std::back_inserter(directives));
    }
    // A command that was copied with its prompt.
    text += line.starts_with("$ ") ? line.substr(2) : line;
    text += '\n';
  }
  if (!directives.empty()) read_slurm_flags(directives, *source.catalog, around.hardware);
  if (may_start_job(text)) finder.add_script(text, around);
  return std::move(finder.jobs);
}

}  // namespace accelplan
