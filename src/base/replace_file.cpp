#include "replace_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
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

// While it lasts, this thread's signals wait, so that none ends the process with a draft in place.
class SignalPause {
 public:
  SignalPause() {
    sigset_t all;
    sigfillset(&all);  // a macro on macOS
    ::pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalPause(const SignalPause &) = delete;
  SignalPause &operator=(const SignalPause &) = delete;
  ~SignalPause() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// Writes and closes a new file, with the permissions of `old` if there is one. Before closing it runs `finish`, which
// returns as this does: errno's value, or 0.
template <typename Finish>
int fill_and_close(int descriptor, const struct stat *old, std::string_view content, const Finish &finish) {
  int code = old != nullptr && ::fchmod(descriptor, old->st_mode) != 0 ? errno : write_all(descriptor, content);
  if (code == 0) code = finish();
  return ::close(descriptor) != 0 && code == 0 ? errno : code;
}

// Makes the file `draft`, or leaves none of ours there. Returns errno's value, or 0.
int write_draft(const std::string &draft, const struct stat *old, std::string_view content) {
  const mode_t mode = old != nullptr ? 0600 : 0666;
  bool is_named = false;
  int code = 0;
#ifdef O_TMPFILE
  // A file that gets its name only when it is whole vanishes even if the process is killed.
  if (const int unnamed = ::open((folder_part(draft) + ".").c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
      unnamed >= 0) {
    std::array<char, 32> self{};
    std::snprintf(self.data(), self.size(), "/proc/self/fd/%d", unnamed);
    code = fill_and_close(unnamed, old, content, [&] {
      is_named = ::linkat(AT_FDCWD, self.data(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) == 0;
      return 0;
    });
  }
#endif
  // macOS and NFS have no such files, and naming one needs /proc.
  if (code == 0 && !is_named) {
    const int descriptor = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    is_named = descriptor >= 0;
    code = is_named ? fill_and_close(descriptor, old, content, [] { return 0; }) : errno;
  }
  if (code != 0 && is_named) ::unlink(draft.c_str());
  return code;
}

}  // namespace

int try_replace_file(const std::string &path, std::string_view content) {
  struct stat old{};
  const bool existed = ::stat(path.c_str(), &old) == 0;
  if (!existed && errno != ENOENT) return errno;
  if (existed && !S_ISREG(old.st_mode)) return kNotAPlainFile;

  const std::string target = past_links(path);
  const SignalPause pause;
  std::string draft;
  int code = EEXIST;
  for (int attempt = 0; code == EEXIST; ++attempt) {
    draft = folder_part(target) + ".accelplan-" + std::to_string(::getpid()) + '-' + std::to_string(attempt) + ".tmp";
    code = write_draft(draft, existed ? &old : nullptr, content);
  }
  if (code != 0 || std::rename(draft.c_str(), target.c_str()) == 0) return code;
  code = errno;
  ::unlink(draft.c_str());
  return code;
}

}  // namespace accelplan
