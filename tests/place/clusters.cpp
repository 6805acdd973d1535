#include <algorithm>
#include <map>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "hardware.hpp"
#include "place/cluster.hpp"
#include "refusal.hpp"
#include "samples.hpp"

using namespace accelplan;
using namespace accelplan::samples;

namespace {

// How many domains of each tier these devices use, the outermost first; then the free devices in the innermost.
std::vector<int64_t> footprint(const Topology &topology, const Ids &free, const Ids &chosen, bool by_machine) {
  const auto path_of = [&](int64_t device) {
    const Machine &machine = topology.machines()[topology.machine_of(device)];
    auto path = machine.path;
    if (by_machine) path.push_back(machine.name);
    return path;
  };
  std::vector<int64_t> counts;
  std::set<std::vector<std::string>> used;
  for (int64_t depth = 1; depth <= std::ssize(path_of(0)); ++depth) {
    used.clear();
    for (const int64_t device : chosen) {
      const auto path = path_of(device);
      used.emplace(path.begin(), path.begin() + depth);
    }
    counts.push_back(std::ssize(used));
  }
  counts.push_back(std::ranges::count_if(free, [&](int64_t device) { return used.contains(path_of(device)); }));
  return counts;
}

// By job size: the least footprint of any set of whole leaves that is large enough.
std::map<int64_t, std::vector<int64_t>> least_footprints(const Topology &topology, const Ids &free, bool by_machine) {
  std::map<std::vector<std::string>, Ids> leaves;
  for (const int64_t device : free) {
    const Machine &machine = topology.machines()[topology.machine_of(device)];
    auto path = machine.path;
    if (by_machine) path.push_back(machine.name);
    leaves[path].push_back(device);
  }
  std::map<int64_t, std::vector<int64_t>> least;
  for (uint32_t mask = 1; mask < 1U << leaves.size(); ++mask) {
    Ids chosen;
    int leaf = 0;
    for (const auto &[path, devices] : leaves) {
      if (((mask >> leaf++) & 1) != 0) chosen.insert(chosen.end(), devices.begin(), devices.end());
    }
    const auto found = footprint(topology, free, chosen, by_machine);
    for (int64_t count = 1; count <= std::ssize(chosen); ++count) {
      least[count] = std::min(least.try_emplace(count, found).first->second, found);
    }
  }
  return least;
}

Ids free_ids(const Cluster &cluster) {
  Ids ids;
  for (const FreeDevice &device : cluster.free_devices(/*shared=*/true)) ids.push_back(device.id);
  return ids;
}

Hardware with_uuids(const std::vector<std::pair<std::string, std::vector<std::string>>> &machines) {
  std::vector<MachineView> views;
  for (const auto &[name, uuids] : machines) {
    views.push_back({.name = name, .devices = std::vector<DeviceView>()});
    for (const std::string &uuid : uuids) views.back().devices->push_back({.usable_bytes = 10 * kGiB, .uuid = uuid});
  }
  return built(std::move(views));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(clusters)

BOOST_AUTO_TEST_CASE(a_job_takes_the_fewest_racks_and_then_the_fullest) {
  BOOST_TEST(answer(*racked({{2, 2, 2, 2}, {4, 4, 1}}), ids_below(17), {8, 1}).ring == ids_in(0xff00));
  BOOST_TEST(answer(*racked({{1, 2}}), ids_below(3), {2, 1}).ring == Ids({1, 2}));
  BOOST_TEST(answer(*racked({{2, 1}}), ids_below(3), {1, 1}).ring == Ids({2}));
  const Ids required = {9};
  const Answer near = answer(*racked({{4, 4}, {2, 2}}), ids_below(12), {.count = 3, .required = required});
  BOOST_TEST((std::ranges::count(near.ring, 9) == 1 && std::ranges::min(near.ring) >= 8 && !near.optimal));
}

BOOST_AUTO_TEST_CASE(random_clusters_match_an_exhaustive_search_as_claims_come_and_go) {
  std::mt19937 random(5);
  for (int round = 0; round < 120; ++round) {
    const bool by_machine = round % 2 == 1;
    std::vector<MachineView> machines;
    for (int leaf = 0; leaf < 7; ++leaf) {
      MachineView machine{.devices = std::vector<DeviceView>(by_machine ? 1 + random() % 6 : 1)};
      for (int tier = 0; tier < round % 3; ++tier) machine.path.push_back(format("d{}", random() % (3 - tier)));
      if (!by_machine) machine.path.push_back(format("rack{}", leaf));
      machines.insert(machines.end(), by_machine ? 1 : 1 + random() % 6, machine);
    }
    std::shuffle(machines.begin(), machines.end(), random);
    const auto topology = built(std::move(machines));
    const int64_t per_machine = by_machine ? 0 : 1;
    Cluster cluster(topology);
    for (int job = 0; job < 4; ++job) cluster.claim_best(format("{}", job), {2, per_machine}, false);
    for (int job = 0; job < 3; ++job) cluster.release(format("{}", job));
    cluster.set_healthy(static_cast<int64_t>(random() % topology->device_count()), false);

    const Ids free = free_ids(cluster);
    for (const auto &[count, least] : least_footprints(*topology, free, by_machine)) {
      Ids ring(count);
      const Placement placement = cluster.place({count, per_machine}, false, ring);
      if (placement.placed && placement.optimal && footprint(*topology, free, ring, by_machine) == least &&
          std::ranges::includes(free, sorted(ring)) && ring == answer(*topology, free, {count, per_machine}).ring) {
        continue;
      }
      BOOST_FAIL(count << " devices in round " << round);
    }
    BOOST_TEST(!cluster.claim_best("too many", {std::ssize(free) + 1, per_machine}, false));
  }
}

BOOST_AUTO_TEST_CASE(jobs_larger_than_a_block_match_an_exhaustive_search) {
  std::mt19937 random(7);
  for (int round = 0; round < 60; ++round) {
    std::vector<std::vector<int>> blocks;
    for (int rack = 0; rack < 10; ++rack) {
      if (blocks.empty() || random() % 2 == 0) blocks.emplace_back();
      blocks.back().push_back(1 + static_cast<int>(random() % (2 + round % 6)));
    }
    const auto topology = racked(blocks);
    const Ids free = ids_below(topology->device_count());
    for (const auto &[count, least] : least_footprints(*topology, free, false)) {
      const Answer got = answer(*topology, free, {count, 1});
      if (!got.optimal || footprint(*topology, free, got.ring, false) != least) {
        BOOST_FAIL(count << " machines in round " << round);
      }
    }
  }
  // Of the blocks that have a whole rack, the fullest gives it.
  const Ids ring = sorted(answer(*racked({{4, 4}, {4, 4}, {4, 3}, {4, 1}}), ids_below(28), {12, 1}).ring);
  BOOST_TEST((ring.at(8) == 23 && ring.back() == 26));
}

BOOST_AUTO_TEST_CASE(a_job_too_large_to_prove_is_still_placed) {
  std::mt19937 random(6);
  std::vector<std::vector<int>> blocks(100, std::vector<int>(20));
  for (auto &racks : blocks) std::ranges::generate(racks, [&] { return 1 + static_cast<int>(random() % 18); });
  const auto topology = racked(blocks);
  const Answer got = answer(*topology, ids_below(topology->device_count()), {9000, 1});
  BOOST_TEST(std::set(got.ring.begin(), got.ring.end()).size() == 9000U);
}

BOOST_AUTO_TEST_CASE(claims_are_all_or_nothing_and_bytes_add_up) {
  Cluster cluster(with_uuids({{"a", {"u0", "u1", "u2"}}}));
  BOOST_TEST(cluster.claim("whole", std::vector<Hold>{{1}}));
  BOOST_TEST(!cluster.claim("overlap", std::vector<Hold>{{0}, {1}}));
  BOOST_TEST(free_ids(cluster) == Ids({0, 2}));
  check_refusal([&] { cluster.claim("whole", std::vector<Hold>{{0}}); }, "duplicate_claim", "whole");
  check_refusal([&] { cluster.claim("lost", std::vector<Hold>{{3}}); }, "no_such_device", "0 to 2");

  const PlaceRequest four_gib{.count = 2, .memory_bytes = 4 * kGiB};
  BOOST_TEST((cluster.claim_best("one", four_gib, true) && cluster.claim_best("two", four_gib, true)));
  BOOST_TEST((!cluster.claim_best("three", four_gib, true) && !cluster.claim_best("three", {1}, false)));
  BOOST_TEST(cluster.free_bytes(0).value() == 2 * kGiB);

  Cluster what_if(cluster);
  BOOST_TEST((what_if.release("one") && !what_if.release("one") && what_if.claim_best("three", four_gib, true)));
  BOOST_TEST(cluster.holds_of("one").size() == 2U);
}

BOOST_AUTO_TEST_CASE(drained_machines_and_allocated_devices_are_not_free) {
  const std::vector<DeviceView> devices = {{.allocated = true}, {}};
  const auto topology = built({{.schedulable = false, .devices = devices}, {.devices = devices}});
  BOOST_TEST(free_ids(Cluster(topology)) == Ids({3}));
  BOOST_TEST((free_devices(*topology).size() == 1 && free_devices(*topology).front().id == 3));
}

BOOST_AUTO_TEST_CASE(work_on_a_mig_card_takes_the_smallest_slice_that_will_do) {
  const DeviceView card{.accelerator = &Catalog::built_in()->accelerator("A100_SXM"),
                        .slices = {{"3g.40gb"}, {"1g.10gb"}}};
  Cluster cluster(built({{.devices = std::vector{card, card}}}));
  BOOST_TEST(!cluster.claim_best("pair", {2}, false));
  const Ids first = {0};
  BOOST_TEST((cluster.claim_best("small", {1, 0, kGiB, first}, false) && cluster.holds_of("small")[0].slice == 1));
  BOOST_TEST(!cluster.claim("card", std::vector<Hold>{{0}}));
  BOOST_TEST((cluster.claim_best("next", {1, 0, kGiB, first}, false) && cluster.holds_of("next")[0].slice == 0));
  BOOST_TEST(free_ids(cluster) == Ids({1}));
}

BOOST_AUTO_TEST_CASE(memory_in_use_on_a_slice_is_not_free) {
  const DeviceView card{.slices = {{.memory_bytes = 40 * kGiB, .used_bytes = 30 * kGiB}, {.memory_bytes = 20 * kGiB}}};
  Cluster cluster(built({{.devices = std::vector{card}}}));
  BOOST_TEST(!cluster.claim_best("large", {1, 0, 21 * kGiB}, false));
  BOOST_TEST((cluster.claim_best("fits", {1, 0, 11 * kGiB}, false) && cluster.holds_of("fits")[0].slice == 1));
  BOOST_TEST(cluster.free_bytes(0).value() == 10 * kGiB);
}

BOOST_AUTO_TEST_CASE(a_saved_cluster_outlives_a_change_of_topology) {
  const auto before = with_uuids({{"a", {"u0", "u1"}}, {"b", {"", ""}}, {"c", {"u4"}}});
  Cluster cluster(before);
  BOOST_TEST(cluster.claim("job", std::vector<Hold>{{0}, {3}, {4}}));
  cluster.set_healthy(1, false);
  const std::string saved = cluster.to_json();

  // The cards of "a" swap slots, and that of "c" is replaced.
  const auto after = with_uuids({{"b", {"", ""}}, {"a", {"u1", "u0"}}, {"c", {"new"}}});
  const auto restored = Cluster::from_json(after, "\xEF\xBB\xBF" + saved + "\r\n", "state.json");
  BOOST_TEST((restored->holds_of("job") == std::vector<Hold>{{3}, {1}}));
  BOOST_TEST(free_ids(*restored) == Ids({0, 4}));
  BOOST_TEST(Cluster::from_json(before, restored->to_json(), "")->to_json() == saved);

  const std::string hold = R"({"device": {"machine": "a", "index": 0}})";
  const std::string twice =
      R"({"schema": "accelplan.cluster/1", "claims": [{"name": "x", "holds": [)" + hold + ",\n" + hold + "]}]}";
  check_refusal([&] { Cluster::from_json(before, twice, "state.json"); }, "held_twice", "state.json:2");
}

// The command line's tests hold this sample to the schema.
BOOST_AUTO_TEST_CASE(a_cluster_is_saved_as_the_sample_is) {
  const auto packed = [](std::string text) {
    std::erase_if(text, is_space);
    return text;
  };
  const std::string sample = read_file(sample_path("topology/cluster.json"));
  const std::vector<DeviceView> devices = {{.uuid = "u0", .slices = {{.memory_bytes = kGiB}}}, {}};
  const auto cluster = Cluster::from_json(built({{.name = "a", .devices = devices}}), sample, "cluster.json");
  BOOST_TEST(packed(cluster->to_json()) == packed(sample));
  BOOST_TEST(cluster->free_bytes(0).value() == kGiB - 1024);
}

BOOST_AUTO_TEST_SUITE_END()
