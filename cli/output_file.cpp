#include "output_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "call.hpp"
#include "terminal.hpp"

namespace cli {

void replace_file(const std::string &path, std::string_view content) {
  namespace fs = std::filesystem;
  const auto failure = [&](std::string_view cause) {
    return Failure(ACCELPLAN_STATUS_IO, "io", format("{}: cannot write this file: {}", printable(path), cause), path);
  };
  if (path.empty() || path == "-") fail_usage("--html needs the name of a file");
  std::error_code error;
  const fs::file_status old = fs::status(path, error);
  if (fs::exists(old) && !fs::is_regular_file(old)) throw failure("it is not a plain file");
  const fs::path target = fs::weakly_canonical(path, error);
  if (error) throw failure(error.message());

  // Past a limit on file size, the write should fail rather than end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  const fs::path draft = target.parent_path() / format(".accelplan-{}.tmp", getpid());
  std::FILE *file = std::fopen(draft.c_str(), "wxe");
  if (file == nullptr) throw failure(std::generic_category().message(errno));
  if (fs::exists(old)) fs::permissions(draft, old.permissions(), error);
  if (std::fwrite(content.data(), 1, content.size(), file) != content.size() || std::fflush(file) != 0 ||
      fsync(fileno(file)) != 0) {
    error.assign(errno, std::generic_category());
  }
  if (std::fclose(file) != 0 && !error) error.assign(errno, std::generic_category());
  if (!error) fs::rename(draft, target, error);
  if (error) {
    unlink(draft.c_str());
    throw failure(error.message());
  }
}

}  // namespace cli
