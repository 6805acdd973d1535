#pragma once

#include <cstdint>
#include <string>

// An argument or a result of any type that the C interface uses.
struct Word {
  int64_t integer = 0;
  double real = 0;
  void *pointer = nullptr;
};

// Prints the message and ends the host with status 1.
[[noreturn]] void give_up(const std::string &message);

class Library {
 public:
  explicit Library(std::string path, bool global = false);
  Library(const Library &) = delete;
  Library &operator=(const Library &) = delete;
  // Gives up unless the library really leaves memory.
  ~Library();

  // Allocates nothing itself.
  Word call(const char *name, const Word *arguments) const;

 private:
  std::string path_;
  void *handle_;
};
