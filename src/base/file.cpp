#include "base/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <system_error>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/plain_locale.hpp"
#include "base/replace_file.hpp"

namespace accelplan {

void fail_io(std::string_view path, std::string_view action, int code) {
  if (code == ENOMEM) throw std::bad_alloc();
  // The host's locale would translate the cause, and perhaps not into UTF-8.
  const PlainLocale plain;
  fail_at({path}, Status::io, code == ENOENT ? "no_such_file" : "io", "cannot {}: {}", action,
          std::generic_category().message(code));
}

InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_io(path_, "open this file", errno);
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
    if (got < 0 && errno != EINTR) fail_io(path_, "read this file", errno);
    filled += std::max<ssize_t>(got, 0);
  }
  bytes.resize(static_cast<size_t>(filled));
  return bytes;
}

size_t InputFile::read_at(int64_t offset, std::span<char> buffer) const {
  for (;;) {
    const ssize_t got = ::pread(descriptor_, buffer.data(), buffer.size(), offset);
    if (got >= 0) return static_cast<size_t>(got);
    if (errno != EINTR) fail_io(path_, "read this file", errno);
  }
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
  const int code = try_replace_file(path, content);
  if (code == kNotAPlainFile) fail_at({path}, Status::io, "io", "cannot write here: it is not a plain file");
  if (code != 0) fail_io(path, "write this file", code);
}

}  // namespace accelplan
