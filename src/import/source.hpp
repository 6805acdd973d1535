#pragma once

#include "import/check.hpp"

// People's own files. A file's text goes to each reader in turn, until one finds jobs in it.
namespace accelplan {

// By its name, or else by how it starts. JSON counts as YAML.
enum class SourceForm : uint8_t { script, yaml, markdown, dockerfile, unit, plain };

struct Source {
  std::string_view name, text;
  SourceForm form;
  const Options &given;
  const std::shared_ptr<const Catalog> &catalog;
  bool is_on_disk = false;
  bool may_be_log = false;  // nothing but its first lines gave its form
  size_t depth = 0;         // of a file within a file, such as a code block
  bool is_in_folder = false;

  // A list of its YAML documents, parsed once. It is empty for any other form.
  Node documents() const;
  // The text of a file that this one names. Empty when that is not beside it, and always for a buffer.
  std::optional<std::string> read_named(std::string_view path) const;

  // In a folder, one job that its engine would refuse must not hide the others, so it is kept with that error. Any
  // other error is thrown.
  CheckedJob refused_job(std::string_view engine, const Error &error) const;

  mutable std::optional<Document> parsed;
};

// One job, with its file and line, for each that a reader finds. None for a file that is not of its kind.
using Jobs = std::vector<CheckedJob>;
using SourceReader = Jobs (*)(const Source &source);

inline constexpr size_t kMostEmbeddings = 3;

SourceForm form_of_text(std::string_view text);
// Those of the first reader that finds any.
Jobs jobs_in(const Source &source);

// What was read of some files.
struct Check {
  Jobs jobs;
  std::vector<std::string> warnings;  // of the files in a folder that could not be read
};

// When memory runs out, it adds nothing.
void append_check(Check &check, Check more);

// Fails with reason "no_job" when there is none.
Check read_buffer(std::string_view bytes, std::string_view name, const std::shared_ptr<const Catalog> &catalog,
                  const Options &given);
// Likewise for a file, or for a folder and those below it.
Check read_path(const std::string &path, const std::shared_ptr<const Catalog> &catalog, const Options &given);

// As data/schemas/check.json describes it.
std::string check_json(const Check &check);
// As data/schemas/calibrate.json describes it. Fails with reason "no_start" unless some planned log gives its pool.
std::string calibration_json(const Check &check);
// Empty unless some job has been judged.
std::optional<bool> all_fit(const Check &check);

}  // namespace accelplan
