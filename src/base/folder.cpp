#include "base/folder.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <new>

#include "base/file.hpp"

namespace accelplan {
namespace {

// Returns errno's value, or 0.
int read_folder(const std::string &path, std::vector<std::string> &names) {
  const std::unique_ptr<DIR, int (*)(DIR *)> folder(::opendir(path.c_str()), ::closedir);
  if (!folder && errno == ENOMEM) throw std::bad_alloc();
  if (!folder) return errno;
  while (true) {
    errno = 0;
    const dirent *entry = ::readdir(folder.get());  // NOLINT(concurrency-mt-unsafe): no other thread has this folder
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return errno;
}

}  // namespace

std::vector<std::string> list_folder(const std::string &path) {
  std::vector<std::string> names;
  if (const int code = read_folder(path, names)) fail_io(path, "list this folder", code);
  return names;
}

std::vector<std::string> list_folder_if_readable(const std::string &path) {
  std::vector<std::string> names;
  if (read_folder(path, names) != 0) names.clear();
  return names;
}

std::string absolute_path(const std::string &path) {
  if (path.starts_with('/')) return path;
  const std::unique_ptr<char, void (*)(void *)> here(::getcwd(nullptr, 0), std::free);
  if (!here && errno == ENOMEM) throw std::bad_alloc();
  return here ? here.get() + ('/' + path) : path;
}

}  // namespace accelplan
