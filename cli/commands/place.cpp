#include <algorithm>

#include "commands.hpp"

namespace cli {
namespace {

// The first and last ids of "3", "4-7" or a UUID.
std::pair<int64_t, int64_t> device_range(const accelplan_topology *topology, std::string_view flag,
                                         const std::string &text) {
  const size_t dash = text.find('-', 1);
  const auto first = whole_number(text.substr(0, dash));
  const auto last = dash != std::string::npos ? whole_number(text.substr(dash + 1)) : first;
  if (!first || !last) {
    int64_t device = 0;
    call(accelplan_topology_find_device, topology, text.c_str(), &device);
    return {device, device};
  }
  const int64_t count = accelplan_topology_device_count(topology);
  if (*first > *last) fail_usage(format("--{} {} runs backwards", flag, text));
  if (*first < 0 || *last >= count) {
    throw Failure(ACCELPLAN_STATUS_NOT_FOUND, "no_such_device",
                  format("--{} names {}, but the hardware has {}, from 0", flag, text, counted(count, "device")));
  }
  return {*first, *last};
}

// By ascending id.
std::vector<int64_t> listed_devices(const accelplan_topology *topology, const Arguments &arguments,
                                    std::string_view flag) {
  constexpr std::string_view kSeparators = ", \t\r\n[]";
  std::vector<std::pair<int64_t, int64_t>> ranges;
  for (const std::string &list : arguments.all(flag)) {
    for (size_t start = list.find_first_not_of(kSeparators); start != std::string::npos;) {
      const size_t end = list.find_first_of(kSeparators, start);
      ranges.push_back(device_range(topology, flag, list.substr(start, end - start)));
      start = list.find_first_not_of(kSeparators, end);
    }
  }
  std::ranges::sort(ranges);
  std::vector<int64_t> ids;
  for (const auto &[first, last] : ranges) {
    for (int64_t id = ids.empty() ? first : std::max(first, ids.back() + 1); id <= last; ++id) ids.push_back(id);
  }
  return ids;
}

std::vector<int64_t> unused_devices(const accelplan_topology *topology, const std::vector<int64_t> &busy) {
  std::vector<int64_t> ids = array_from(accelplan_topology_available_devices, topology);
  std::erase_if(ids, [&](int64_t id) { return std::ranges::binary_search(busy, id); });
  return ids;
}

void print_placement(const Json &result, bool names_machines) {
  if (!result["placed"].boolean()) {
    print_wrapped("No: ", result["message"].shown());
    return;
  }
  const auto machines = result["machines"].items();
  if (names_machines) {
    print("{} on {}, in ring order:\n", counted(std::ssize(result["devices"].items()), "device"),
          counted(std::ssize(machines), "machine"));
    for (const Json &machine : machines) {
      const std::string path = joined(machine["path"].shown_items(), "/");
      print_wrapped("  ", format("{}{}{}: {}", path, path.empty() ? "" : "/", machine["name"].shown(),
                                 joined(machine["devices"].shown_items())));
    }
  } else {
    print_wrapped(result["limiting_link"] ? "Ring:         " : "Device: ", joined(result["devices"].shown_items()));
  }
  if (const Json slice = result["slice"]) {
    std::string text = format("{}", slice["index"].integer());
    for (const char *key : {"profile", "uuid"}) text += slice[key] ? ", " + slice[key].shown() : "";
    print_wrapped("MIG slice: ", text);
  }
  if (const Json link = result["limiting_link"]; link && link["type"].text() == "UNKNOWN") {
    print("No source records the link from {} to {}.\n", link["a"].integer(), link["b"].integer());
  } else if (link) {
    const Json speed = result["bottleneck_bytes_per_s"];
    print("Slowest link: {} to {}, {}{}, {}\n", link["a"].integer(), link["b"].integer(), link["type"].text(),
          link["lanes"] ? format(" x{}", link["lanes"].integer()) : "",
          speed ? format("about {} GB/s", format_rounded(speed.real() / 1e9, 3)) : "speed unknown");
  }
  if (!result["optimal"].boolean()) print("This is the best found; it is not proven the best.\n");
}

}  // namespace

int run_place(const Arguments &arguments) {
  const auto topology = load_topology(arguments);
  const auto free = unused_devices(topology.get(), listed_devices(topology.get(), arguments, "busy"));
  const auto required = listed_devices(topology.get(), arguments, "require");
  const auto per_machine = arguments.integer("per-machine");
  if (per_machine && *per_machine < 1) fail_usage("--per-machine must be 1 or more");
  const auto memory = arguments.text("memory");
  const std::string json =
      string_from(accelplan_topology_place_to_json, topology.get(), *arguments.integer("N"), per_machine.value_or(-1),
                  or_null(memory), free.data(), std::ssize(free), required.data(), std::ssize(required));
  const bool names_machines = accelplan_topology_machine_count(topology.get()) > 1;
  const auto show = [&](const Json &result) { print_placement(result, names_machines); };
  return answer(arguments, json, show, Json::parse(json)["placed"].boolean());
}

}  // namespace cli
