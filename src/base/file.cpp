#include "base/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <vector>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace accelplan {
namespace {

[[noreturn]] void fail_io(std::string_view path, std::string_view action, int code) {
  fail_at({path}, Status::io, code == ENOENT ? "no_such_file" : "io", "cannot {} this file: {}", action,
          std::generic_category().message(code));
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

InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_io(path_, "open", errno);
  struct stat status{};
  if (::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) size_ = status.st_size;
}

InputFile::~InputFile() { ::close(descriptor_); }

std::string InputFile::read(int64_t count) {
  constexpr int64_t kFirstStep = 4096;
  std::string bytes;
  int64_t filled = 0;
  while (filled < count) {
    if (filled == std::ssize(bytes)) {
      bytes.resize(static_cast<size_t>(std::min(count, std::max({2 * filled, size_ + 1, kFirstStep}))));
    }
    const ssize_t got = ::read(descriptor_, bytes.data() + filled, bytes.size() - static_cast<size_t>(filled));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail_io(path_, "read", errno);
    filled += std::max<ssize_t>(got, 0);
  }
  bytes.resize(static_cast<size_t>(filled));
  return bytes;
}

std::string read_file(const std::string &path) {
  InputFile file(path);
  if (file.size() <= limits::kInputBytes) {
    std::string bytes = file.read(limits::kInputBytes);
    if (file.read(1).empty()) return bytes;
  }
  fail_at({path}, Status::limit, "too_large", "the file is over the limit of {} MiB", limits::kInputBytes >> 20);
}

void write_file(const std::string &path, std::string_view content) {
  // Renaming over a symbolic link would replace the link, and over a device the device.
  std::vector<char> resolved(PATH_MAX);
  const std::string target = ::realpath(path.c_str(), resolved.data()) != nullptr ? std::string(resolved.data()) : path;
  struct stat old{};
  const bool existed = ::stat(target.c_str(), &old) == 0;
  if (existed && !S_ISREG(old.st_mode)) fail_at({path}, Status::io, "io", "cannot write here: it is not a plain file");

  std::string draft;
  int descriptor = -1;
  for (int attempt = 0; descriptor < 0; ++attempt) {
    draft = format("{}.{}.{}.tmp", target, ::getpid(), attempt);
    descriptor = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno != EEXIST) fail_io(path, "write", errno);
  }
  int code = existed && ::fchmod(descriptor, old.st_mode) != 0 ? errno : write_all(descriptor, content);
  if (::close(descriptor) != 0 && code == 0) code = errno;
  if (code == 0 && std::rename(draft.c_str(), target.c_str()) != 0) code = errno;
  if (code != 0) {
    ::unlink(draft.c_str());
    fail_io(path, "write", code);
  }
}

}  // namespace accelplan
