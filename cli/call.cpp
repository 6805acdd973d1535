#include "call.hpp"

namespace cli {

void fail_usage(const std::string &message) { throw Failure(ACCELPLAN_STATUS_INVALID_ARGUMENT, "usage", message); }

void throw_failure(accelplan_error *error) {
  const Owned<accelplan_error> owner(error, accelplan_error_free);
  const char *file = accelplan_error_file(error);
  throw Failure(accelplan_error_status(error), accelplan_error_reason(error), accelplan_error_message(error),
                file != nullptr ? file : "", accelplan_error_line(error));
}

}  // namespace cli
