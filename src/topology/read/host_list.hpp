#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "topology/budget.hpp"

namespace accelplan {

// Slurm's lists of names: "gpu[01-04,7],login", "r[1-2]n[1-8]". The names are charged to the budget, as machines and
// as text, before any is made.
std::vector<std::string> expand_host_list(std::string_view list, ExpansionBudget &budget, Location where);

// How many names the list stands for, or some number past the limit on devices.
int64_t count_host_list(std::string_view list, Location where);

// Splits at each comma or space that is in no brackets or parentheses.
std::vector<std::string_view> split_outside_brackets(std::string_view list);

}  // namespace accelplan
