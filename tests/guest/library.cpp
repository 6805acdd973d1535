#include "library.hpp"

#include <accelplan/accelplan.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <type_traits>
#include <utility>

namespace {

template <typename T>
T from_word(const Word &word) {
  if constexpr (std::is_pointer_v<T>) {
    return static_cast<T>(word.pointer);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(word.integer);
  } else {
    return word.real;
  }
}

template <typename Function>
struct Caller;

template <typename Result, typename... Parameters>
struct Caller<Result(Parameters...)> {
  static Word call(void *address, const Word *words) {
    const auto invoke = [&]<size_t... I>(std::index_sequence<I...>) {
      return reinterpret_cast<Result (*)(Parameters...)>(address)(from_word<Parameters>(words[I])...);
    };
    const std::index_sequence_for<Parameters...> all;
    if constexpr (std::is_void_v<Result>) {
      invoke(all);
      return {};
    } else if constexpr (std::is_pointer_v<Result>) {
      return {.pointer = const_cast<char *>(invoke(all))};
    } else if constexpr (std::is_integral_v<Result>) {
      return {.integer = invoke(all)};
    } else {
      return {.real = invoke(all)};
    }
  }
};

struct Export {
  std::string_view name;
  Word (*call)(void *, const Word *);
};

consteval auto sorted_exports() {
#define EXPORT(name) Export{#name, Caller<decltype(name)>::call},
  auto exports = std::to_array({
#include "exports.inc"
  });
  std::ranges::sort(exports, {}, &Export::name);
  return exports;
}

constexpr auto kExports = sorted_exports();

}  // namespace

void give_up(const std::string &message) {
  std::fprintf(stderr, "%s\n", message.c_str());
  std::_Exit(1);
}

Library::Library(std::string path, bool global)
    : path_(std::move(path)), handle_(dlopen(path_.c_str(), RTLD_NOW | (global ? RTLD_GLOBAL : RTLD_LOCAL))) {
  if (handle_ == nullptr) give_up(dlerror());  // NOLINT(concurrency-mt-unsafe): glibc keeps it for each thread
}

Library::~Library() {
  dlclose(handle_);
  if (dlopen(path_.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr) give_up(path_ + " stays loaded after dlclose()");
}

Word Library::call(const char *name, const Word *arguments) const {
  const auto *found = std::ranges::lower_bound(kExports, std::string_view(name), {}, &Export::name);
  void *address = dlsym(handle_, name);
  if (address == nullptr || found == kExports.end() || found->name != name) give_up(std::string("no export ") + name);
  return found->call(address, arguments);
}
