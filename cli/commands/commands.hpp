#pragma once

#include <functional>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "call.hpp"
#include "json.hpp"
#include "progress.hpp"
#include "screens/screens.hpp"
#include "terminal.hpp"

// What the commands share: the inputs that their flags name, and the way that they answer.
namespace cli {

// MODEL, read with each --architecture.
Owned<accelplan_model> load_model(const Arguments &arguments);
Owned<accelplan_model> load_model(const Arguments &arguments, const std::string &model,
                                  const std::string &projector = "");

// The built-in catalog under each --catalog file in turn. With no file it is null, which means the built-in one.
Owned<accelplan_catalog> load_catalog(const Arguments &arguments);

// As --on describes it: a name, a file, "-" for standard input, or "local", which is the default. With
// `may_use_cpu`, this machine need have no accelerator.
Owned<accelplan_topology> described_topology(const Arguments &arguments, bool may_use_cpu = false);

// The same with any --nodes and --device-memory applied. It prints the warnings unless --json is on.
Owned<accelplan_topology> load_topology(const Arguments &arguments);

// Whether --on is one name with no count in it: L4, but not 1xL4 or L4:1.
bool names_no_count(const Arguments &arguments);

// The NAME=VALUE settings that apply: this process's own visibility variables when the hardware is `local`, and then
// each --env. A later one replaces an earlier one.
std::vector<std::string> visibility_settings(const Arguments &arguments);

// The flags that come from the options table.
Owned<accelplan_options> load_options(const Arguments &arguments);

// Prints a result as it is under --json, and otherwise has `show` lay it out. Returns the exit status.
int answer(const Arguments &arguments, const std::string &json, const std::function<void(const Json &)> &show,
           bool is_yes = true);

}  // namespace cli
