#pragma once

#include <string>
#include <thread>

// A line on stderr that says what is being done, once that has taken a second. Only a terminal gets it.
namespace cli {

// Draws the line for as long as it lives, and then wipes it. There is one at a time.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine &) = delete;
  ProgressLine &operator=(const ProgressLine &) = delete;
  ~ProgressLine();

 private:
  std::thread drawer_;
};

// From any thread. An empty step wipes the line at once. Returns the step before.
std::string show_progress(std::string step);

// Keeps the line off the terminal while something else uses that.
class ProgressPause {
 public:
  ProgressPause() = default;
  ProgressPause(const ProgressPause &) = delete;
  ProgressPause &operator=(const ProgressPause &) = delete;
  ~ProgressPause() { show_progress(std::move(step_)); }

 private:
  std::string step_ = show_progress("");
};

}  // namespace cli
