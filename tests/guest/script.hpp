#pragma once

#include <string>
#include <vector>

#include "heap.hpp"
#include "library.hpp"

// The numbers are those of script.py, which writes the scripts.
enum class Phase { setup, trial, review, cleanup };
enum class Kind { nothing, integer, real, text, integers, texts, handle, int32, owned_text, error };

struct Argument {
  bool is_output = false;
  Kind kind = Kind::nothing;  // NULL, as an input
  int64_t integer = 0;        // or a handle's slot, or an output array's capacity
  double real = 0;
  std::vector<std::string> texts;
  std::vector<int64_t> integers;
};

struct Call {
  Phase phase = Phase::setup;
  std::string name;
  bool can_fail = false;
  Kind result = Kind::nothing;
  std::vector<Argument> arguments;
};

struct Script {
  explicit Script(const std::string &path);

  std::string path;
  size_t slots = 0;
  std::vector<Call> calls;
};

// One pass through a script. A copy shares the handles made so far.
class Run {
 public:
  Run(const Library &library, const Script &script) : library_(library), script_(script), slots_(script.slots) {}

  void set_up() { perform(Phase::setup, nullptr); }
  // What the trial and the review gave, as JSON. The watcher sees the library's allocations during the trial. A call
  // that runs out of memory is made again unwatched, so whatever it left half done shows in the result.
  std::string work(const heap::Watcher *watcher = nullptr);
  void clean_up() { perform(Phase::cleanup, nullptr); }
  std::string whole(const heap::Watcher *watcher = nullptr);
  // Makes the trial's one call, only once, and says whether it ran out of memory.
  bool runs_out(const heap::Watcher &watcher);
  std::string review() { return perform(Phase::review, nullptr); }

 private:
  std::string perform(Phase phase, const heap::Watcher *watcher);
  // Empty when it ran out of memory.
  std::string attempt(const Call &call, const heap::Watcher *watcher);

  const Library &library_;
  const Script &script_;
  std::vector<void *> slots_;
};
