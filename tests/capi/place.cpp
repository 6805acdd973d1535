#include <accelplan/accelplan.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <string>
#include <utility>
#include <vector>

namespace {

// Two bridged pairs, (0, 2) and (1, 3), in a machine built from code.
struct BridgedPairs {
  BridgedPairs() {
    accelplan_topology_builder *builder = nullptr;
    int64_t machine = 0, index = 0;
    const char *const rack = "rack1";
    accelplan_topology_builder_create(nullptr, &builder, nullptr);
    accelplan_topology_builder_add_machine(builder, "n1", nullptr, &rack, 1, &machine, nullptr);
    for (const char *uuid : uuids) {
      accelplan_topology_builder_add_device(builder, machine, "A100_PCIe", uuid, -1, 0, &index, nullptr);
    }
    for (const int64_t a : {0, 1}) {
      accelplan_topology_builder_add_link(builder, machine, a, a + 2, ACCELPLAN_LINK_TYPE_NVL, 12, -1, nullptr);
    }
    BOOST_TEST(accelplan_topology_builder_add_link(builder, machine, 0, 4, ACCELPLAN_LINK_TYPE_SYS, -1, -1, nullptr) ==
               ACCELPLAN_STATUS_INVALID_ARGUMENT);
    BOOST_REQUIRE(accelplan_topology_builder_build(builder, &topology, nullptr) == ACCELPLAN_STATUS_OK);
    accelplan_topology_builder_free(builder);
  }
  ~BridgedPairs() { accelplan_topology_free(topology); }

  accelplan_status place(int64_t wanted, const std::vector<int64_t> &free, int64_t capacity = 4) {
    return accelplan_topology_place(topology, wanted, -1, -1, free.data(), std::ssize(free), nullptr, 0, ids.data(),
                                    capacity, &count, &position, &bottleneck, &optimal, nullptr);
  }

  const std::array<const char *, 4> uuids = {"GPU-a", "GPU-b", "GPU-c", "GPU-d"};
  accelplan_topology *topology = nullptr;
  std::array<int64_t, 4> ids = {-1, -1, -1, -1};
  int64_t count = 0, position = 0, bottleneck = 0;
  accelplan_bool optimal = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(placing, BridgedPairs)

BOOST_AUTO_TEST_CASE(a_topology_from_code_answers_typed_queries) {
  BOOST_TEST(accelplan_topology_device_count(topology) == 4);
  BOOST_TEST(accelplan_topology_machine_name(topology, 0) == "n1");
  BOOST_TEST(accelplan_topology_device_accelerator(topology, 3) == "A100_PCIe");
  BOOST_TEST(accelplan_topology_device_used_bytes(topology, 0) == -1);
  BOOST_TEST(accelplan_topology_device_usable_bytes(topology, 4) == -1);
  BOOST_TEST((accelplan_topology_find_device(topology, "GPU-c", &count, nullptr) == ACCELPLAN_STATUS_OK && count == 2));
  accelplan_link_type type = 0;
  accelplan_topology_link(topology, 2, 0, &type, &count, &bottleneck, nullptr);
  BOOST_TEST((type == ACCELPLAN_LINK_TYPE_NVL && count == 12 && bottleneck == 240'000'000'000));
}

BOOST_AUTO_TEST_CASE(placing_by_ids_and_by_uuids) {
  BOOST_TEST(place(2, {3, 2, 1}, 1) == ACCELPLAN_STATUS_OK);
  BOOST_TEST((count == 2 && ids[0] == 1 && ids[1] == -1 && bottleneck == 240'000'000'000 && optimal == 1));
  BOOST_TEST((place(3, {1, 1, 3}) == ACCELPLAN_STATUS_OK && count == 0 && bottleneck == -1));
  BOOST_TEST((place(INT64_MAX, {0}) == ACCELPLAN_STATUS_OK && count == 0));
  BOOST_TEST(place(0, {0}) == ACCELPLAN_STATUS_INVALID_ARGUMENT);
  BOOST_TEST(place(1, {0, 4}) == ACCELPLAN_STATUS_NOT_FOUND);

  const std::array free = {"GPU-d", "GPU-a", "GPU-c", "GPU-b"};
  accelplan_topology_place_uuids(topology, 2, free.data(), 4, &uuids[1], 1, ids.data(), 4, &count, nullptr);
  BOOST_TEST((count == 2 && ids[0] == 3 && ids[1] == 0));
}

BOOST_AUTO_TEST_CASE(a_cluster_is_claimed_saved_and_restored) {
  accelplan_cluster *cluster = nullptr, *restored = nullptr;
  accelplan_bool done = 0;
  char *json = nullptr;
  accelplan_cluster_create(topology, &cluster, nullptr);
  accelplan_cluster_set_healthy(cluster, 0, 0, nullptr);
  accelplan_cluster_claim(cluster, "job", 2, -1, -1, 0, nullptr, 0, &done, nullptr);
  accelplan_cluster_to_json(cluster, &json, nullptr);
  accelplan_cluster_free(cluster);
  const std::string saved = json;
  accelplan_string_free(json);
  BOOST_REQUIRE(accelplan_cluster_from_buffer(topology, saved.data(), std::ssize(saved), nullptr, &restored, nullptr) ==
                ACCELPLAN_STATUS_OK);
  accelplan_topology_free(std::exchange(topology, nullptr));

  accelplan_cluster_claimed_devices(restored, "job", ids.data(), 4, &count, nullptr);
  BOOST_TEST((done == 1 && count == 2 && ids[0] == 1 && ids[1] == 3));
  accelplan_cluster_release(restored, "job", &done, nullptr);
  accelplan_cluster_available_devices(restored, ids.data(), 4, &count, nullptr);
  BOOST_TEST((done == 1 && count == 3 && ids[0] == 1));
  accelplan_cluster_free(restored);
}

BOOST_AUTO_TEST_SUITE_END()
