#include <algorithm>
#include <bit>
#include <boost/test/unit_test.hpp>
#include <map>

#include "base/text.hpp"
#include "hardware.hpp"
#include "place/mesh_placement.hpp"
#include "topology/link_speed.hpp"

using namespace accelplan;
using namespace accelplan::samples;

namespace {

// The objective, worked out by trying every set in every order.
class BruteForce {
 public:
  // Bit n of a mask stands for `devices[n]`.
  BruteForce(const Topology &topology, Ids devices) : topology_(topology), devices_(std::move(devices)) {
    for (uint32_t mask = 0; mask < 1U << devices_.size(); ++mask) {
      Ids ring = ids(mask);
      int64_t best = 0, score = 0;
      for (const int64_t a : ring) {
        for (const int64_t b : ring) score += a < b ? pair_score(topology.link(a, b)) : 0;
      }
      for (bool more = ring.size() > 1; more; more = std::next_permutation(ring.begin() + 1, ring.end())) {
        best = std::max(best, bottleneck(ring));
      }
      bottlenecks.push_back(best);
      scores_.push_back(score);
    }
  }

  Ids ids(uint32_t mask) const {
    Ids chosen = ids_in(mask);
    for (int64_t &id : chosen) id = devices_[id];
    return chosen;
  }

  int64_t bottleneck(std::span<const int64_t> ring) const {
    int64_t slowest = ring.size() > 1 ? INT64_MAX : 0;
    for (size_t i = 0; i < ring.size(); ++i) {
      slowest = std::min(slowest, topology_.link(ring[i], ring[(i + 1) % ring.size()]).bytes_per_s);
    }
    return slowest;
  }

  void check(uint32_t free, uint32_t required, int count) const {
    const auto merit = [&](uint32_t set) { return std::tuple(bottlenecks[set], scores_[set], scores_[free ^ set]); };
    uint32_t best = 0;
    for (uint32_t set = free; set != 0; set = (set - 1) & free) {
      if (std::popcount(set) != count || (required & ~set) != 0) continue;
      if (best == 0 || merit(set) > merit(best) || (merit(set) == merit(best) && ids(set) < ids(best))) best = set;
    }
    const Ids needed = ids(required);
    const Answer got = answer(topology_, ids(free), {.count = count, .required = needed});
    if (got.optimal && sorted(got.ring) == ids(best) && bottleneck(got.ring) == bottlenecks[best] &&
        got.limiting_link.bytes_per_s == bottlenecks[best]) {
      return;
    }
    BOOST_FAIL(format("{} of {} with {}: got {}, not {}", count, join(ids(free), ","), join(needed, ","),
                      join(got.ring, ","), join(ids(best), ",")));
  }

  void check_every_free_set(std::mt19937 &random) const {
    int checked = 0;
    for (uint32_t free = 1; free < bottlenecks.size(); ++free) {
      for (int count = 1; count <= std::popcount(free); ++count, ++checked) {
        check(free, 0, count);
        const uint32_t some = random();
        check(free, free & some & (some >> 16), count);
      }
    }
    BOOST_TEST(checked == std::ssize(devices_) << (devices_.size() - 1));
  }

  // The highest bottleneck that `groups` disjoint sets of this size can all have.
  int64_t best_for_groups(uint32_t free, int size, int groups) const {
    int64_t best = groups == 0 ? INT64_MAX : 0;
    for (uint32_t set = free; set != 0 && groups > 0; set = (set - 1) & free) {
      if (std::popcount(set) != size || bottlenecks[set] <= best) continue;
      best = std::max(best, std::min(bottlenecks[set], best_for_groups(free ^ set, size, groups - 1)));
    }
    return best;
  }

  std::vector<int64_t> bottlenecks;

 private:
  const Topology &topology_;
  Ids devices_;
  std::vector<int64_t> scores_;
};

Link random_link(std::mt19937 &random) {
  constexpr auto kLinks = std::to_array<Link>(
      {{LinkType::sys}, {LinkType::node}, {LinkType::phb}, {LinkType::pix}, {LinkType::nvl, 1}, {LinkType::nvl, 2}});
  return kLinks[random() % kLinks.size()];
}

Link nvlink_if(bool linked) { return linked ? Link{LinkType::nvl, 12} : Link{LinkType::sys}; }

Link bridged_pairs(int32_t a, int32_t b) { return nvlink_if(a < 4 ? b == a + 2 && b < 4 : a / 2 == b / 2); }

}  // namespace

BOOST_AUTO_TEST_SUITE(one_machine)

BOOST_AUTO_TEST_CASE(every_free_set_of_the_dgx1_and_of_a_switch_matches_brute_force) {
  std::mt19937 random(1);
  for (const char *name : {"p3.16xlarge", "p5.48xlarge"})
    BruteForce(*named(name), ids_below(8)).check_every_free_set(random);
}

BOOST_AUTO_TEST_CASE(random_graphs_match_brute_force_from_tables_and_from_search) {
  std::mt19937 random(2);
  for (const int32_t size : {5, 7, 8, 8, 12, 16, 17, 20, 24, 40, 70}) {
    // Few kinds of device make many of them interchangeable, and as many kinds as devices make none so.
    for (const int32_t kinds : {3, size}) {
      std::map<std::pair<int32_t, int32_t>, Link> links;
      const auto topology = wired(size, [&](int32_t a, int32_t b) {
        return links.try_emplace(std::minmax({a % kinds, b % kinds}), random_link(random)).first->second;
      });
      Ids devices = ids_below(size);
      std::shuffle(devices.begin(), devices.end(), random);
      devices.resize(std::min(size, size <= 8 ? 8 : 7));
      BruteForce(*topology, sorted(devices)).check_every_free_set(random);
    }
  }
}

BOOST_AUTO_TEST_CASE(bridged_pairs_stay_together) {
  const auto topology = wired(8, bridged_pairs);
  BOOST_TEST(answer(*topology, ids_below(8), {2}).ring == Ids({0, 2}));
  BOOST_TEST(answer(*topology, {1, 2, 3, 4}, {2}).ring == Ids({1, 3}));
  BOOST_TEST(answer(*topology, {0, 2, 3, 4, 5}, {1}).ring == Ids({3}));
  BOOST_TEST(place_mesh(*topology, ids_below(8), Ids{2, 1}) == Ids({0, 2}));
  BOOST_TEST(place_mesh(*topology, ids_below(8), Ids{2, 4}) == Ids({0, 2, 1, 3, 4, 5, 6, 7}));
}

BOOST_AUTO_TEST_CASE(the_slowest_group_of_a_mesh_is_as_fast_as_brute_force_makes_it) {
  std::mt19937 random(3);
  for (int round = 0; round < 8; ++round) {
    const auto topology = wired(8, [&](int32_t, int32_t) { return random_link(random); });
    const BruteForce brute(*topology, ids_below(8));
    for (const auto &[size, groups] : {std::pair(2, 2), {2, 3}, {2, 4}, {3, 2}, {4, 2}}) {
      const Ids ranks = place_mesh(*topology, ids_below(8), Ids{size, groups});
      int64_t slowest = INT64_MAX;
      for (int group = 0; group < groups; ++group) {
        slowest = std::min(slowest, brute.bottleneck(std::span(ranks).subspan(group * size, size)));
      }
      const Ids used = sorted(ranks);
      BOOST_TEST(
          (slowest == brute.best_for_groups(255, size, groups) && std::ranges::adjacent_find(used) == used.end()));
    }
  }
}

BOOST_AUTO_TEST_CASE(large_machines_are_placed_by_their_structure) {
  const auto islands = wired(32, [](int32_t a, int32_t b) { return nvlink_if(a / 8 == b / 8); });
  Ids free = ids_below(32);
  std::erase_if(free, [](int64_t id) { return id == 0 || id == 9 || id == 10; });
  const Answer six = answer(*islands, free, {6});
  BOOST_TEST((six.optimal && sorted(six.ring) == Ids({8, 11, 12, 13, 14, 15})));
  BOOST_TEST(answer(*islands, free, {20}).optimal);

  const auto torus = wired(64, [](int32_t a, int32_t b) {
    return nvlink_if((a / 8 == b / 8 && (b - a == 1 || b - a == 7)) || b - a == 8 || b - a == 56);
  });
  for (const int64_t count : {4, 5, 8, 16, 32, 64}) {
    const LinkType expected = count % 2 == 0 ? LinkType::nvl : LinkType::sys;
    BOOST_TEST((answer(*torus, ids_below(64), {count}).limiting_link.type == expected), count << " of a torus");
  }

  std::mt19937 random(4);
  const auto tangle = wired(64, [&](int32_t, int32_t) { return random_link(random); });
  const Answer half = answer(*tangle, ids_below(64), {32});
  BOOST_TEST((half.placed && !half.optimal));
}

BOOST_AUTO_TEST_CASE(neuron_gets_only_the_sets_that_its_runtime_accepts) {
  const auto trn1 = named("trn1.32xlarge"), inf2 = named("inf2.48xlarge");
  for (int64_t count = 1; count <= 16; ++count) {
    BOOST_TEST(answer(*trn1, ids_below(16), {count}).placed == (count == 1 || count == 4 || count % 8 == 0));
  }
  BOOST_TEST(sorted(answer(*trn1, ids_in(0x0f7e), {4}).ring) == Ids({8, 9, 10, 11}));
  BOOST_TEST(sorted(place_mesh(*trn1, ids_in(0xfffe), Ids{4, 2})) == ids_in(0xff00));
  BOOST_TEST(sorted(answer(*inf2, {0, 1, 3, 4, 5, 11}, {3}).ring) == Ids({3, 4, 5}));
  BOOST_TEST(!answer(*inf2, {0, 1, 11}, {3}).placed);
}

BOOST_AUTO_TEST_CASE(a_mesh_keeps_its_busiest_axis_inside_machines_and_islands) {
  const auto three = named("3xp5.48xlarge");
  BOOST_TEST(place_mesh(*three, ids_in(0xffff0f), Ids{8, 2}) == ids_in(0xffff00));
  BOOST_TEST(place_mesh(*three, ids_below(24), Ids{4, 3}) == ids_in(0x0f0f0f));
  BOOST_TEST(place_mesh(*three, ids_below(24), Ids{16}) == ids_below(16));
  BOOST_TEST(place_mesh(*three, ids_in(0x0107ff), Ids{4, 3}).empty());
  BOOST_TEST((slowest_link(*three, ids_below(16)).type == LinkType::net));

  const auto paired = built({wired_machine(8, bridged_pairs), wired_machine(8, bridged_pairs)});
  BOOST_TEST(place_mesh(*paired, Ids{0, 1, 2, 4, 12, 13}, Ids{2, 2}) == Ids({0, 2, 12, 13}));
}

BOOST_AUTO_TEST_SUITE_END()
