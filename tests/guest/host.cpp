// A program that embeds the library in awkward ways: host MODE NUMBER LIBRARY SCRIPT...
// It prints what each script gives, with a NUL after it, and fails if the mode changes that.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>
#include <thread>

#include "script.hpp"

namespace {

struct Job {
  std::string library;
  int64_t number;
  Script script;
};

std::string run_once(const Job &job, const heap::Watcher *watcher = nullptr) {
  const Library library(job.library);
  return Run(library, job.script).whole(watcher);
}

void expect_same(const Job &job, const std::string &when, const std::string &found, const std::string &expected) {
  if (found == expected) return;
  const size_t same = std::ranges::mismatch(found, expected).in1 - found.begin();
  const size_t from = same - std::min<size_t>(same, 200);
  give_up(job.script.path + ", " + when + ", gives\n  " + found.substr(from, 500) + "\nin place of\n  " +
          expected.substr(from, 500));
}

// The lowest free descriptor moves when one is left open.
std::pair<int64_t, int> resources_in_use() {
  const int descriptor = dup(STDERR_FILENO);
  close(descriptor);
  return {heap::in_use(), descriptor};
}

using Pass = std::function<std::string(const heap::Watcher *)>;

// Fails each allocation in turn, or `job.number` of them if that is above 0: alone, and then with all that follow it.
std::string fail_allocations(const Job &job, const Pass &pass) {
  std::string expected = pass(nullptr);
  int64_t count = 0, first = INT64_MAX, last = 0;
  const heap::Watcher watcher = [&] {
    ++count;
    return count >= first && count <= last;
  };
  pass(&watcher);
  const int64_t total = count, step = job.number > 0 ? total / job.number + 1 : 1;
  std::fprintf(stderr, "%s: %s allocations\n", job.script.path.c_str(), std::to_string(total).c_str());
  for (const bool persists : {false, true}) {
    for (first = 1 + (persists ? step / 2 : 0); first <= total; first += step) {
      const std::string when = (persists ? "from allocation " : "without allocation ") + std::to_string(first);
      count = 0;
      last = persists ? INT64_MAX : first;
      const auto before = resources_in_use();
      expect_same(job, when, pass(&watcher), expected);
      if (resources_in_use() != before) give_up(job.script.path + " leaks, " + when);
    }
  }
  return expected;
}

std::string short_of_memory(const Job &job) {
  const Library library(job.library);
  return fail_allocations(job, [&](const heap::Watcher *watcher) { return Run(library, job.script).whole(watcher); });
}

std::string short_of_memory_at_first_use(const Job &job) {
  return fail_allocations(job, [&](const heap::Watcher *watcher) { return run_once(job, watcher); });
}

// The trial is one call that changes a handle. Whichever allocation fails, the review finds the handle as it was.
std::string unchanged_by_failure(const Job &job) {
  const Library library(job.library);
  for (int64_t first = 1, count = 1; count >= first - 1; ++first) {
    Run run(library, job.script);
    run.set_up();
    const std::string before = run.review();
    count = 0;
    if (run.runs_out([&] { return ++count == first; })) {
      expect_same(job, "after allocation " + std::to_string(first) + " failed", run.review(), before);
    } else {
      run.review();  // which frees what the call has made
    }
    run.clean_up();
  }
  return Run(library, job.script).whole();
}

std::string reloaded(const Job &job) {
  std::string expected = run_once(job);
  run_once(job);  // the loader keeps some tables of its own
  const auto before = resources_in_use();
  for (int64_t round = 0; round < job.number; ++round) expect_same(job, "reloaded", run_once(job), expected);
  if (resources_in_use() != before) give_up(job.script.path + " leaves something behind after dlclose()");
  return expected;
}

// The other copy is LIBRARY.other. It comes first, offers its symbols to all, and leaves while this one is at work.
std::string beside_a_copy(const Job &job) {
  std::optional<Library> other(std::in_place, job.library + ".other", true);
  const Library library(job.library);
  Run run(library, job.script);
  run.set_up();
  std::string expected = Run(*other, job.script).whole();
  expect_same(job, "beside a copy", run.work(), expected);
  other.reset();
  expect_same(job, "after a copy has left", run.work(), expected);
  run.clean_up();
  return expected;
}

// Stops this thread at `job.number` points inside the library. At each, another thread forks, and the child works on.
std::string forked(const Job &job) {
  int64_t total = 0, count = 0;
  const heap::Watcher counter = [&] { return ++total < 0; };
  std::string expected = run_once(job, &counter);
  const Library library(job.library);
  Run run(library, job.script);
  run.set_up();
  const auto fork_and_work = [&, shared = run] {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      expect_same(job, "in a child", Run(shared).work(), expected);
      std::_Exit(0);
    }
    int status = 1;
    waitpid(child, &status, 0);
    if (status != 0) give_up("a child forked at allocation " + std::to_string(count) + " hangs or fails");
  };
  const heap::Watcher watcher = [&] {
    if (count++ % (total / job.number + 1) == 0) std::thread(fork_and_work).join();
    return false;
  };
  expect_same(job, "in the parent", run.work(&watcher), expected);
  if (count == 0) give_up(job.script.path + " allocates nothing, so nothing forked");
  run.clean_up();
  return expected;
}

// Another thread may still be in the library when exit() flushes streams, after every handler and destructor has run.
std::string while_exiting(const Job &job) {
  struct Late {
    Job job;
    Library library{job.library};
    std::string expected = Run(library, job.script).whole();
  };
  const auto work = [](void *cookie, const char * /*data*/, size_t /*size*/) -> ssize_t {
    const Late &late = *static_cast<const Late *>(cookie);
    expect_same(late.job, "during exit()", Run(late.library, late.job.script).whole(), late.expected);
    std::_Exit(0);
  };
  auto *late = new Late{job};
  std::fwrite(late->expected.c_str(), 1, late->expected.size() + 1, stdout);
  std::fflush(stdout);
  std::fputc('.', fopencookie(late, "w", {.write = work}));
  std::exit(1);  // NOLINT(concurrency-mt-unsafe)
}

// The threads share what the setup makes, and race to build whatever is built on first use.
std::string in_threads(const Job &job) {
  const Library library(job.library);
  Run run(library, job.script);
  run.set_up();
  std::vector<std::string> results(job.number);
  std::atomic<int64_t> waiting = job.number;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::string &result : results) {
      threads.emplace_back([&] {
        for (--waiting; waiting > 0;) std::this_thread::yield();
        result = Run(run).work();
      });
    }
  }
  std::string expected = run.work();
  for (const std::string &result : results) expect_same(job, "in a thread", result, expected);
  run.clean_up();
  return expected;
}

std::string on_a_small_stack(const Job &job) {
  std::string result;
  std::function<void()> work = [&] { result = run_once(job); };
  const auto start = [](void *body) -> void * {
    (*static_cast<std::function<void()> *>(body))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  if (pthread_attr_setstacksize(&attributes, job.number << 10) != 0 ||
      pthread_attr_setguardsize(&attributes, 1 << 20) != 0 || pthread_create(&thread, &attributes, start, &work) != 0) {
    give_up("cannot start a thread with that stack");
  }
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return result;
}

// NOLINTBEGIN(concurrency-mt-unsafe)
std::string in_the_environments_locale(const Job &job) {
  std::setlocale(LC_ALL, "C");
  std::string expected = run_once(job);
  if (std::setlocale(LC_ALL, "") == nullptr || std::localeconv()->decimal_point == std::string(".")) {
    give_up("the environment names no locale with a decimal mark of its own");
  }
  expect_same(job, "in that locale", run_once(job), expected);
  return expected;
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

int main(int argc, char **argv) {
  const std::map<std::string, std::string (*)(const Job &)> modes = {
      {"plain", [](const Job &job) { return run_once(job); }},
      {"memory", short_of_memory},
      {"first-use", short_of_memory_at_first_use},
      {"unchanged", unchanged_by_failure},
      {"reload", reloaded},
      {"copies", beside_a_copy},
      {"fork", forked},
      {"exit", while_exiting},
      {"threads", in_threads},
      {"stack", on_a_small_stack},
      {"locale", in_the_environments_locale},
  };
  if (argc < 5 || !modes.contains(argv[1])) give_up("usage: host MODE NUMBER LIBRARY SCRIPT...");
  for (int i = 4; i < argc; ++i) {
    const std::string result = modes.at(argv[1])({argv[3], std::stoll(argv[2]), Script(argv[i])});
    std::fwrite(result.c_str(), 1, result.size() + 1, stdout);
    std::fflush(stdout);
  }
}
