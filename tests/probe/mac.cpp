#include "base/units.hpp"
#include "refusal.hpp"
#include "topology/probe/probe.hpp"

using namespace accelplan;

namespace {

std::shared_ptr<const Topology> mac_with(const MacFacts &facts) {
  return build_topology(Catalog::built_in(), view_of_mac(*Catalog::built_in(), facts));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(macs)

BOOST_AUTO_TEST_CASE(the_chip_and_its_memory_choose_the_catalogs_entry) {
  const auto studio = mac_with({"Apple M2 Ultra", 128 * kGiB});
  BOOST_TEST(studio->device(0).accelerator->id == "Apple_M2_Ultra_128GB");
  BOOST_TEST((studio->device(0).usable_bytes == 96 * kGiB && studio->warnings().empty()));
  const auto air = mac_with({"Apple M1", 8 * kGiB});
  BOOST_TEST((air->device(0).accelerator->id == "Apple_M1" && air->warnings().empty()));
}

BOOST_AUTO_TEST_CASE(a_raised_limit_counts) {
  BOOST_TEST(mac_with({"Apple M4 Max", 64 * kGiB, 57344 * kMiB})->device(0).usable_bytes.value() == 56 * kGiB);
}

BOOST_AUTO_TEST_CASE(an_unknown_chip_or_size_is_an_estimate) {
  for (const char *chip : {"Apple M9 Pro", "Apple M1"}) {
    const auto mac = mac_with({chip, 48 * kGiB});
    const Device &device = mac->device(0);
    BOOST_TEST((device.accelerator == nullptr && device.card()->vendor == "Apple"));
    BOOST_TEST((device.usable_bytes == 32 * kGiB && device.usable_is_estimate));
  }
  check_refusal([] { mac_with({"Intel(R) Core(TM) i9-9880H CPU @ 2.30GHz", 16 * kGiB}); }, "no_driver", "Intel");
}

BOOST_AUTO_TEST_SUITE_END()
