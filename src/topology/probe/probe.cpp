#include "topology/probe/probe.hpp"

#include <sys/utsname.h>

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

}  // namespace

View probe_local(const Catalog &catalog) {
  std::vector<std::string> absences;
  std::optional<View> view = try_driver([&] { return probe_nvml(catalog); }, absences);
  if (!view) view = try_driver([&] { return probe_amdgpu(catalog, "/sys"); }, absences);
  if (!view) fail(Status::unavailable, "no_driver", "found no accelerator in this machine: {}", join(absences, "; "));

  // Schedulers know a machine by its host name without the domain.
  if (utsname host{}; ::uname(&host) == 0) view->machines.front().name = split(host.nodename, '.').front();
  return std::move(*view);
}

}  // namespace accelplan
