#include <cstring>
#include <new>
#include <stdexcept>

#include "call.hpp"

using accelplan::Error;
using accelplan::Status;

// Empty for the one error that must exist when nothing can be allocated.
struct accelplan_error {
  std::optional<Error> cause;
};

namespace {

constinit const accelplan_error kNoMemory{};

constexpr const char *kStatusNames[] = {"ok",          "invalid_argument", "parse", "not_found",
                                        "unsupported", "unavailable",      "limit", "io",
                                        "no_memory",   "internal"};
static_assert(static_cast<int>(Status::internal) == ACCELPLAN_STATUS_INTERNAL);

Error current_error() {
  try {
    throw;
  } catch (const Error &error) {
    return error;
  } catch (const std::bad_alloc &) {
    throw;
  } catch (const std::exception &error) {
    return {Status::internal, "internal", accelplan::format("a fault in accelplan: {}", error.what())};
  } catch (...) {
    return {Status::internal, "internal", "a fault in accelplan"};
  }
}

}  // namespace

namespace accelplan::capi {

accelplan_status report_exception(accelplan_error **out_error) noexcept {
  try {
    Error error = current_error();
    const auto status = static_cast<accelplan_status>(error.status());
    if (out_error != nullptr) *out_error = new accelplan_error{std::move(error)};
    return status;
  } catch (const std::bad_alloc &) {
    if (out_error != nullptr) *out_error = const_cast<accelplan_error *>(&kNoMemory);
    return ACCELPLAN_STATUS_NO_MEMORY;
  }
}

void fail_null(const char *name) { fail(Status::invalid_argument, "null_argument", "{} must not be NULL", name); }

void check_array(const void *items, int64_t count, const char *name) {
  if (count < 0) fail(Status::invalid_argument, "negative_count", "the length of {} must not be negative", name);
  if (count > 0 && items == nullptr) fail_null(name);
}

char *owned_string(std::string_view text) {
  char *copy = new char[text.size() + 1];
  copy[text.copy(copy, text.size())] = '\0';
  return copy;
}

}  // namespace accelplan::capi

int32_t accelplan_abi_version(void) { return ACCELPLAN_ABI_VERSION; }

const char *accelplan_version(void) { return ACCELPLAN_RELEASE; }

const char *accelplan_status_name(accelplan_status status) {
  return status >= 0 && status < std::ssize(kStatusNames) ? kStatusNames[status] : nullptr;
}

accelplan_status accelplan_error_status(const accelplan_error *error) {
  if (error == nullptr) return -1;
  return error->cause ? static_cast<accelplan_status>(error->cause->status()) : ACCELPLAN_STATUS_NO_MEMORY;
}

const char *accelplan_error_reason(const accelplan_error *error) {
  if (error == nullptr) return nullptr;
  return error->cause ? error->cause->reason() : "no_memory";
}

const char *accelplan_error_message(const accelplan_error *error) {
  if (error == nullptr) return nullptr;
  return error->cause ? error->cause->what() : "out of memory";
}

const char *accelplan_error_file(const accelplan_error *error) {
  return error != nullptr && error->cause ? accelplan::capi::text_or_null(error->cause->file()) : nullptr;
}

int64_t accelplan_error_line(const accelplan_error *error) {
  return error != nullptr && error->cause && error->cause->line() > 0 ? error->cause->line() : -1;
}

void accelplan_error_free(accelplan_error *error) {
  if (error != &kNoMemory) delete error;
}

void accelplan_string_free(char *text) { delete[] text; }
