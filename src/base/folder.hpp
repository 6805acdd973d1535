#pragma once

#include <string>
#include <vector>

// Where std::filesystem will not do: when memory runs out, its directory_iterator ends the process, and its absolute()
// reports an ordinary failure.
namespace accelplan {

// The names in a folder, sorted, without "." and "..".
std::vector<std::string> list_folder(const std::string &path);

// The same, but none if the folder cannot be read.
std::vector<std::string> list_folder_if_readable(const std::string &path);

// `path` from the root, or as it is if the working folder is gone.
std::string absolute_path(const std::string &path);

}  // namespace accelplan
