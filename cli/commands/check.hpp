#pragma once

#include "commands.hpp"

namespace cli {

struct CheckedJobs {
  Owned<accelplan_check> check;
  std::vector<Failure> failures;  // of the files that could not be read, and the jobs that could not be planned
};

// The jobs of these files, or the command after --. Each is planned, unless --list is on.
CheckedJobs check_jobs(const Arguments &arguments, std::span<const std::string> paths);

}  // namespace cli
