#include "../allocations.hpp"

#include <boost/test/unit_test.hpp>

#include "hardware.hpp"
#include "place/cluster.hpp"

using namespace accelplan;

BOOST_AUTO_TEST_CASE(placing_allocates_nothing) {
  const auto islands =
      samples::wired(24, [](int32_t a, int32_t b) { return Link{a / 8 == b / 8 ? LinkType::pix : LinkType::sys}; });
  samples::Ids ring(4);
  for (const auto &topology :
       {samples::named("p5.48xlarge"), samples::named("p3.16xlarge"), samples::named("trn1.32xlarge"), islands}) {
    prepare_for_placing(*topology);
    const samples::Ids free = samples::ids_below(topology->device_count());
    const int64_t before = allocation_count;
    const bool placed = place_among(*topology, free, {4}, ring).placed;
    const int64_t after = allocation_count;
    BOOST_TEST((placed && before > 0 && after == before));
  }

  // A cluster's working memory grows until it suits the kind of job.
  const Cluster cluster(samples::racked({{2, 2, 1}, {3, 2}}));
  for (int round = 0; round < 8; ++round) cluster.place({4, 1}, false, ring);
  const int64_t before = allocation_count;
  const bool placed = cluster.place({4, 1}, false, ring).placed;
  const int64_t after = allocation_count;
  BOOST_TEST((placed && after == before));
}
