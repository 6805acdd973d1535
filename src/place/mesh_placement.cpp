#include "place/mesh_placement.hpp"

#include <algorithm>
#include <numeric>

#include "base/checked.hpp"
#include "place/groups.hpp"
#include "place/machine_choice.hpp"
#include "topology/link_speed.hpp"

namespace accelplan {
namespace {

// One machine's candidates, and how well it holds its part of the mesh.
struct Host {
  int64_t machine = 0;
  std::span<const int64_t> candidates;
  std::optional<SetMerit> merit;
};

std::vector<Host> hosts_of(const Topology &topology, std::span<const int64_t> candidates) {
  std::vector<Host> hosts;
  while (!candidates.empty()) {
    const int64_t machine = topology.machine_of(candidates.front());
    const auto near = candidates.first(std::min(candidates.size(), topology.layout_of(machine).devices().size()));
    const size_t count = std::ranges::lower_bound(near, topology.first_device(machine + 1)) - near.begin();
    hosts.push_back({machine, candidates.first(count)});
    candidates = candidates.subspan(count);
  }
  return hosts;
}

// The size of the groups that get the fastest links, in a machine that holds `ranks` ranks.
int32_t group_size_within(std::span<const int64_t> axes, int64_t ranks) {
  const auto busiest = std::ranges::find_if(axes, [](int64_t size) { return size > 1; });
  const int64_t size = busiest != axes.end() ? std::gcd(*busiest, ranks) : 1;
  return static_cast<int32_t>(size > 1 ? size : ranks);
}

std::optional<SetMerit> arrange_on(const Topology &topology, const Host &host, std::span<const int64_t> axes,
                                   std::span<int64_t> ranks) {
  const LinkTables &tables = LinkTables::of(topology.layout_of(host.machine));
  const int64_t first = topology.first_device(host.machine);
  DeviceSet free(tables.size());
  for (const int64_t device : host.candidates) free.add(device - first);
  const auto merit = best_groups(tables, free, group_size_within(axes, std::ssize(ranks)), ranks);
  for (int64_t &device : ranks) device += first;
  return merit;
}

bool hosts_are_alike(const Topology &topology, const Host &a, const Host &b) {
  const int64_t offset = topology.first_device(b.machine) - topology.first_device(a.machine);
  return &topology.layout_of(a.machine) == &topology.layout_of(b.machine) &&
         std::ranges::equal(a.candidates, b.candidates, [&](int64_t x, int64_t y) { return x + offset == y; });
}

// The ranks of a mesh with `per_machine` on each machine, or nothing.
std::vector<int64_t> spread_mesh(const Topology &topology, std::vector<Host> &hosts, std::span<const int64_t> axes,
                                 int64_t total, int64_t per_machine) {
  const int64_t needed = total / per_machine;
  std::vector<int64_t> ranks(per_machine), bottlenecks;
  for (size_t index = 0; index < hosts.size(); ++index) {
    Host &host = hosts[index];
    const bool seen = index > 0 && hosts_are_alike(topology, hosts[index - 1], host);
    host.merit = seen ? hosts[index - 1].merit : arrange_on(topology, host, axes, ranks);
    if (host.merit) bottlenecks.push_back(host.merit->bottleneck);
  }
  if (std::ssize(bottlenecks) < needed) return {};

  // The slowest machine sets the pace, so only those that are fast enough take part.
  std::ranges::nth_element(bottlenecks, bottlenecks.begin() + needed - 1, std::greater());
  std::vector<int32_t> free_counts(topology.machines().size());
  for (const Host &host : hosts) {
    if (!host.merit || host.merit->bottleneck < bottlenecks[needed - 1]) continue;
    free_counts[host.machine] = static_cast<int32_t>(host.candidates.size());
  }
  const Vacancy vacancy(NetworkTree::of(topology), std::move(free_counts), static_cast<int32_t>(per_machine));
  MachineChooser chooser;
  chooser.choose(vacancy, static_cast<int32_t>(needed));
  ranks.resize(total);
  std::span<int64_t> rest = ranks;
  for (const MachineShare &share : chooser.shares()) {
    arrange_on(topology, *std::ranges::lower_bound(hosts, share.machine, {}, &Host::machine), axes,
               rest.first(per_machine));
    rest = rest.subspan(per_machine);
  }
  return ranks;
}

// A mesh on every device of like machines leaves nothing to choose but the order inside one of them.
std::vector<int64_t> cover_topology(const Topology &topology, std::span<const int64_t> all,
                                    std::span<const int64_t> axes) {
  const int64_t machines = std::ssize(topology.machines()), each = topology.first_device(1);
  std::vector<int64_t> order(each);
  if (!arrange_on(topology, {0, all.first(each)}, axes, order)) return {};
  const NetworkTree &tree = NetworkTree::of(topology);
  std::vector<int64_t> ranks(all.size());
  for (int64_t machine = 0; machine < machines; ++machine) {
    const int64_t place = tree.node_of(machine) - (tree.size() - machines);
    std::ranges::transform(order, ranks.begin() + place * each, [&](int64_t index) { return machine * each + index; });
  }
  return ranks;
}

bool groups_stay_in_islands(const Topology &topology, std::span<const int64_t> ranks, int64_t group_size) {
  for (size_t start = 0; start < ranks.size(); start += group_size) {
    if (!joins_cards_directly(slowest_link(topology, ranks.subspan(start, group_size)))) return false;
  }
  return true;
}

// Chooses how many ranks each machine gets, of at most `most`. `spread` gives the ranks for such a number, or nothing.
template <typename Spread>
std::vector<int64_t> spread_best(const Topology &topology, int64_t host_count, int64_t most,
                                 std::span<const int64_t> axes, int64_t total, const Spread &spread) {
  const int64_t group = axes.empty() ? 1 : axes.front();
  most = std::min(most, total);

  std::vector<int64_t> fewest_machines;
  for (int64_t per_machine = most / group * group; per_machine > 0; per_machine -= group) {
    if (total % per_machine != 0) continue;
    if (total / per_machine > host_count) break;
    std::vector<int64_t> ranks = spread(per_machine);
    if (ranks.empty()) continue;
    if (group == 1 || groups_stay_in_islands(topology, ranks, group)) return ranks;
    if (fewest_machines.empty()) fewest_machines = std::move(ranks);
  }
  // A group has to span machines: evenly if it can.
  for (const bool evenly : {true, false}) {
    for (int64_t per_machine = most; per_machine > 0 && fewest_machines.empty(); --per_machine) {
      if (total % per_machine != 0 || per_machine % group == 0 || (group % per_machine == 0) != evenly) continue;
      if (total / per_machine <= host_count) fewest_machines = spread(per_machine);
    }
  }
  return fewest_machines;
}

std::vector<int64_t> place_mesh_on_hosts(const Topology &topology, std::vector<Host> hosts,
                                         std::span<const int64_t> axes, int64_t total, int64_t most_machines) {
  int64_t most = 0;
  for (const Host &host : hosts) most = std::max<int64_t>(most, std::ssize(host.candidates));
  return spread_best(topology, std::min<int64_t>(std::ssize(hosts), most_machines), most, axes, total,
                     [&](int64_t per_machine) { return spread_mesh(topology, hosts, axes, total, per_machine); });
}

int64_t ranks_of_axes(std::span<const int64_t> axes) {
  int64_t total = 1;
  for (const int64_t size : axes) total = checked_mul(total, size);
  return total;
}

}  // namespace

std::vector<int64_t> sample_mesh(const Topology &topology, std::span<const int64_t> candidates, int64_t machines,
                                 std::span<const int64_t> axes, int64_t period, int64_t most_machines) {
  const int64_t total = ranks_of_axes(axes), each = std::ssize(candidates) / machines;
  const Host first{topology.machine_of(candidates.front()), candidates.first(each)};
  return spread_best(topology, std::min(machines, most_machines), each, axes, total, [&](int64_t per_machine) {
    std::vector<int64_t> ranks(per_machine);
    if (!arrange_on(topology, first, axes, ranks)) return std::vector<int64_t>();
    ranks.resize(std::min(total, 2 * std::lcm(per_machine, period)));
    for (int64_t machine = 1; machine * per_machine < std::ssize(ranks); ++machine) {
      const int64_t offset = candidates[machine * each] - candidates.front();
      std::ranges::transform(std::span(ranks).first(per_machine), ranks.begin() + machine * per_machine,
                             [&](int64_t device) { return device + offset; });
    }
    return ranks;
  });
}

std::vector<int64_t> place_mesh(const Topology &topology, std::span<const int64_t> candidates,
                                std::span<const int64_t> axes, int64_t most_machines) {
  const int64_t total = ranks_of_axes(axes);
  if (total < 1 || total > std::ssize(candidates)) return {};
  const int64_t machine = topology.machine_of(candidates.front());
  if (candidates.back() >= topology.first_device(machine + 1)) {
    if (total == topology.device_count() && topology.layouts().size() == 1 &&
        std::ssize(topology.machines()) <= most_machines)
      return cover_topology(topology, candidates, axes);
    return place_mesh_on_hosts(topology, hosts_of(topology, candidates), axes, total, most_machines);
  }
  std::vector<int64_t> ranks(candidates.begin(), candidates.begin() + total);
  const LinkTables &tables = LinkTables::of(topology.layout_of(machine));
  if (tables.is_uniform() && !tables.rule().consecutive) return ranks;
  if (!arrange_on(topology, {machine, candidates}, axes, ranks)) ranks.clear();
  return ranks;
}

Link slowest_link(const Topology &topology, std::span<const int64_t> ring) {
  if (ring.size() < 2) return {LinkType::loc};
  const int64_t machine = topology.machine_of(ring.front()), first = topology.first_device(machine);
  const auto is_local = [&](int64_t device) { return device >= first && device < topology.first_device(machine + 1); };
  const bool leaves_machine = !std::ranges::all_of(ring, is_local);
  const Layout &layout = topology.layout_of(machine);
  Link slowest{LinkType::loc};
  int64_t least_speed = INT64_MAX, from = ring.back();
  for (const int64_t to : ring) {
    if (from == to) continue;
    const Link link = leaves_machine ? topology.link(from, to) : layout.link(from - first, to - first);
    from = to;
    if (link == slowest || (leaves_machine && link.type != LinkType::net) || ranking_speed(link) >= least_speed)
      continue;
    least_speed = ranking_speed(link);
    slowest = link;
  }
  // A MIG slice has no links.
  const auto is_sliced = [&](int64_t device) { return !layout.devices()[device - first].slices.empty(); };
  return !leaves_machine && slowest.type != LinkType::loc && std::ranges::any_of(ring, is_sliced) ? Link{} : slowest;
}

}  // namespace accelplan
