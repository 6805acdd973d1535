#include "base/error.hpp"

#include "base/text.hpp"

namespace accelplan {

Error::Error(Status status, const char *reason, std::string_view detail, Location where)
    : status_(status), reason_(reason), file_(valid_utf8(where.file)), line_(where.line) {
  if (!file_.empty()) {
    message_ = line_ > 0 ? format("{}:{}: ", file_, line_) : file_ + ": ";
  } else if (line_ > 0) {
    message_ = format("line {}: ", line_);
  }
  detail_offset_ = message_.size();
  // Messages quote users' bytes, and every binding decodes them as UTF-8.
  message_ += valid_utf8(detail);
}

Error Error::at(Location where) const { return file_.empty() ? Error(status_, reason_, detail(), where) : *this; }

void throw_error(Status status, const char *reason, Location where, fmt::string_view pattern,
                 fmt::format_args arguments) {
  throw Error(status, reason, format_arguments(pattern, arguments), where);
}

}  // namespace accelplan
