#include "progress.hpp"

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <utility>

#include "terminal.hpp"

namespace cli {
namespace {

struct ProgressState {
  std::mutex mutex;
  std::condition_variable ended;
  bool has_ended = false;
  std::string step;
  int drawn_columns = 0;

  void wipe() {
    if (drawn_columns > 0) std::fprintf(stderr, "\r%*s\r", std::exchange(drawn_columns, 0), "");
  }

  void draw(int64_t seconds) {
    const std::string time = format(" ({} s)", seconds);
    const std::string line = cut_to_width(step, kScreenWidth - 1 - time.size()) + time;
    const auto columns = static_cast<int>(display_width(line));
    std::fprintf(stderr, "\r%s%*s", line.c_str(), std::max(0, drawn_columns - columns), "");
    drawn_columns = columns;
  }

  void draw_until_ended() {
    constexpr std::chrono::milliseconds kTick(200);
    const auto start = std::chrono::steady_clock::now();
    std::unique_lock lock(mutex);
    while (!ended.wait_for(lock, kTick, [&] { return has_ended; })) {
      const auto taken = std::chrono::duration_cast<std::chrono::seconds>(std::chrono::steady_clock::now() - start);
      if (taken.count() > 0 && !step.empty()) draw(taken.count());
    }
    wipe();
  }
};

ProgressState &progress_state() {
  static ProgressState state;
  return state;
}

}  // namespace

ProgressLine::ProgressLine() {
  if (isatty(STDERR_FILENO) == 1) drawer_ = std::thread([] { progress_state().draw_until_ended(); });
}

ProgressLine::~ProgressLine() {
  if (!drawer_.joinable()) return;
  ProgressState &state = progress_state();
  {
    const std::lock_guard lock(state.mutex);
    state.has_ended = true;
  }
  state.ended.notify_one();
  drawer_.join();
}

std::string show_progress(std::string step) {
  ProgressState &state = progress_state();
  const std::lock_guard lock(state.mutex);
  if (step.empty()) state.wipe();
  return std::exchange(state.step, std::move(step));
}

}  // namespace cli
