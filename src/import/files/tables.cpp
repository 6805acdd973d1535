#include "import/files/tables.hpp"

#include "base/lasting.hpp"
#include "base/text.hpp"

namespace accelplan {
namespace {

ImportTables read_import_tables() {
  ImportTables tables;
  lay_over(data_file("import", "files").root(), tables);
  std::ranges::stable_sort(tables.keys, {}, [](const KeyRule &rule) -> const std::string & { return rule.path[0]; });
  return tables;
}

void read_key_path(Row &row, std::string_view key, std::vector<std::string> &path) {
  std::string text;
  row(key, text);
  if (text.empty()) return;
  for (const std::string_view part : split(text, '.')) path.emplace_back(part);
}

}  // namespace

void KnownImage::read(Row &row) {
  row("name", name)("entrypoint", entrypoint)("release_of", release_of)("tag_start", tag_start);
  row("needs_flag_first", needs_flag_first);
}

void KeyRule::read(Row &row) {
  read_key_path(row, "path", path);
  read_key_path(row, "with", with);
  read_key_path(row, "per", per);
  row("gives", gives)("is", is)("text", text);
}

void ImportTables::read(Row &row) {
  row("marks", marks)("shells", shells)("container_tools", container_tools)("docker_switches", docker_switches);
  row("slurm_tools", slurm_tools)("wrappers", wrappers)("not_wrappers", not_wrappers);
  row("device_resources", device_resources)("shared_resources", shared_resources)("device_counts", device_counts);
  row("machine_counts", machine_counts)("argument_variables", argument_variables)("spanning_flags", spanning_flags);
  row("skipped_keys", skipped_keys)("script_keys", script_keys)("line_keys", line_keys)("fresh_keys", fresh_keys);
  row("sure_programs", sure_programs)("setup_files", setup_files);
  row("device_lists", device_lists)("card_labels", card_labels)("images", images)("keys", keys);
}

const ImportTables &import_tables() { return lasting<read_import_tables>(); }

bool may_start_job(std::string_view text) {
  return std::ranges::any_of(import_tables().marks, [&](const std::string &mark) { return contains(text, mark); });
}

}  // namespace accelplan
