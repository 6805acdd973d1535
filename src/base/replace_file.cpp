#include "replace_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>

namespace accelplan {
namespace {

// Empty, or ending in a slash.
std::string folder_part(const std::string &path) { return path.substr(0, path.rfind('/') + 1); }

// Renaming over a symbolic link would replace the link. Its target need not exist yet.
std::string past_links(std::string path) {
  constexpr int kMostLinks = 40;
  std::string target(PATH_MAX, '\0');
  for (int links = 0; links < kMostLinks; ++links) {
    const ssize_t size = ::readlink(path.c_str(), target.data(), target.size());
    if (size <= 0) break;
    path = (target.starts_with('/') ? "" : folder_part(path)) + target.substr(0, static_cast<size_t>(size));
  }
  return path;
}

// Returns errno's value, or 0.
int write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(descriptor, content.data(), content.size());
    if (written < 0 && errno != EINTR) return errno;
    content.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
  }
  return ::fsync(descriptor) == 0 ? 0 : errno;
}

}  // namespace

int try_replace_file(const std::string &path, std::string_view content) {
  struct stat old{};
  const bool existed = ::stat(path.c_str(), &old) == 0;
  if (!existed && errno != ENOENT) return errno;
  if (existed && !S_ISREG(old.st_mode)) return kNotAPlainFile;

  const std::string target = past_links(path);
  std::string draft;
  int descriptor = -1;
  for (int attempt = 0; descriptor < 0; ++attempt) {
    draft = folder_part(target) + ".accelplan-" + std::to_string(::getpid()) + '-' + std::to_string(attempt) + ".tmp";
    descriptor = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, existed ? 0600 : 0666);
    if (descriptor < 0 && errno != EEXIST) return errno;
  }
  int code = existed && ::fchmod(descriptor, old.st_mode) != 0 ? errno : write_all(descriptor, content);
  if (::close(descriptor) != 0 && code == 0) code = errno;
  if (code == 0 && std::rename(draft.c_str(), target.c_str()) != 0) code = errno;
  if (code != 0) ::unlink(draft.c_str());
  return code;
}

}  // namespace accelplan
