#include "topology/probe/nvml_library.hpp"

#include <dlfcn.h>

#include "base/error.hpp"

namespace accelplan::nvml {
namespace {

constexpr const char *kLibraryName = "libnvidia-ml.so.1";

void *open_library() {
  // It stays mapped, since a driver's library may leave threads and exit handlers behind.
  void *library = ::dlopen(kLibraryName, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) fail(Status::unavailable, "no_driver", "NVIDIA's {} cannot be loaded", kLibraryName);
  return library;
}

}  // namespace

void Library::Closer::operator()(void *library) const { ::dlclose(library); }

void *Library::symbol(const char *name) const { return ::dlsym(library_.get(), name); }

Library::Library() : library_(open_library()) {
  if (const Result result = Function<>{symbol("nvmlInit_v2")}(); result != Result::success) {
    fail(Status::unavailable, "no_driver", "NVML does not start ({})", describe(result));
  }
}

Library::~Library() { Function<>{symbol("nvmlShutdown")}(); }

std::string Library::describe(Result result) const {
  const auto error_string = reinterpret_cast<const char *(*)(Result)>(symbol("nvmlErrorString"));
  const char *text = error_string != nullptr ? error_string(result) : nullptr;
  return text != nullptr ? text : format("error {}", static_cast<int32_t>(result));
}

}  // namespace accelplan::nvml
