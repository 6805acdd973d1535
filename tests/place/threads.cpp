#include <atomic>
#include <boost/test/unit_test.hpp>
#include <thread>

#include "hardware.hpp"
#include "place/cluster.hpp"

using namespace accelplan;

BOOST_AUTO_TEST_CASE(eight_threads_never_hold_a_device_twice) {
  const auto topology = samples::named("4xp3.16xlarge");
  const samples::Ids all = samples::ids_below(topology->device_count());
  Cluster cluster(topology);
  // Relaxed, so that these counters order nothing that the cluster's own lock should.
  std::vector<std::atomic<int>> holders(all.size());
  std::atomic<int> claims = 0, faults = 0;
  const auto count = [](std::atomic<int> &counter, int by) { return counter.fetch_add(by, std::memory_order_relaxed); };

  const auto work = [&](unsigned seed) {
    std::mt19937 random(seed);
    const std::string name = format("job{}", seed);
    for (int round = 0; round < 300; ++round) {
      const auto size = static_cast<int64_t>(1 + random() % 10), device = static_cast<int64_t>(random() % all.size());
      if (round % 16 == 0) count(faults, samples::answer(*topology, all, {size}).placed ? 0 : 1);
      if (round % 16 == 1) Cluster::from_json(topology, Cluster(cluster).to_json(), "");
      const bool claimed =
          round % 4 == 0 ? cluster.claim(name, std::vector<Hold>{{device}}) : cluster.claim_best(name, {size}, false);
      if (!claimed) continue;
      count(claims, 1);
      const std::vector<Hold> holds = cluster.holds_of(name);
      for (const Hold &hold : holds) count(faults, count(holders[hold.device], 1));
      cluster.set_healthy(device, false);
      std::this_thread::yield();
      cluster.set_healthy(device, true);
      for (const Hold &hold : holds) count(holders[hold.device], -1);
      count(faults, cluster.release(name) ? 0 : 1);
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (unsigned seed = 0; seed < 8; ++seed) threads.emplace_back(work, seed);
  }
  BOOST_TEST(faults.load() == 0);
  BOOST_TEST(claims.load() >= 100);
  BOOST_TEST(cluster.free_devices(/*shared=*/true).size() == all.size());
}
