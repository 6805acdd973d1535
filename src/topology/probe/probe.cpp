#include "topology/probe/probe.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/text.hpp"

namespace accelplan {
namespace {

// Why the driver shows nothing goes into `absences`.
template <typename Probe>
std::optional<View> try_driver(const Probe &probe, std::vector<std::string> &absences) {
  try {
    return probe();
  } catch (const Error &error) {
    if (error.status() != Status::unavailable) throw;
    absences.emplace_back(error.detail());
    return std::nullopt;
  }
}

void describe_this_host(MachineView &machine) {
  // Schedulers know a machine by its host name without the domain.
  if (utsname host{}; ::uname(&host) == 0) machine.name = split(host.nodename, '.').front();
  const int64_t pages = ::sysconf(_SC_PHYS_PAGES);
  if (pages <= 0) return;
  machine.host_memory_bytes = pages * ::sysconf(_SC_PAGESIZE);
  // A container sees its own limit here.
  constexpr const char *kLimit = "/sys/fs/cgroup/memory.max";
  const auto limit = ::access(kLimit, R_OK) == 0 ? parse_integer(trim(read_file(kLimit))) : std::nullopt;
  if (limit > 0 && limit < machine.host_memory_bytes) machine.host_memory_bytes = limit;
}

}  // namespace

View probe_host() {
  View view{.source = "this machine"};
  MachineView &machine = view.machines.emplace_back();
  machine.devices.emplace();
  describe_this_host(machine);
  return view;
}

View probe_local(const Catalog &catalog) {
  std::vector<std::string> absences;
  const std::optional<MacFacts> mac = ask_mac();
  std::optional<View> view =
      try_driver([&] { return mac ? view_of_mac(catalog, *mac) : probe_nvml(catalog); }, absences);
  if (!view && !mac) view = try_driver([&] { return probe_amdgpu(catalog, "/sys"); }, absences);
  if (!view) fail(Status::unavailable, "no_driver", "found no accelerator in this machine: {}", join(absences, "; "));
  describe_this_host(view->machines.front());
  return std::move(*view);
}

}  // namespace accelplan
