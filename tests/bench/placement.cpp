// bench_placement machine FILE | rings FILE | cluster FILE | load FILE [NAME], where FILE is a topology.
#include <bit>
#include <numeric>
#include <random>
#include <vector>

#include "timing.hpp"

namespace {

using bench::check;

struct Outputs {
  std::vector<int64_t> ids = std::vector<int64_t>(1024);
  int64_t count = 0, position = 0, bottleneck = 0;
  accelplan_bool optimal = 0;
};

void place(const accelplan_topology *topology, int64_t count, const std::vector<int64_t> &free, Outputs &out) {
  check(accelplan_topology_place(topology, count, -1, -1, free.data(), std::ssize(free), nullptr, 0, out.ids.data(),
                                 std::ssize(out.ids), &out.count, &out.position, &out.bottleneck, &out.optimal,
                                 nullptr));
  if (out.count != count || out.optimal == 0) check(ACCELPLAN_STATUS_INTERNAL);
}

void time_machine(const accelplan_topology *topology, bench::Results &results) {
  std::vector<int64_t> free(accelplan_topology_device_count(topology));
  std::iota(free.begin(), free.end(), 0);
  Outputs out;
  for (const int64_t count : {2, 3, 4, 5, 8}) {
    results.add(std::to_string(count), bench::seconds_per_call([&](int64_t) { place(topology, count, free, out); }));
  }
}

// The bottleneck in GB/s for every free set and size, by "mask size".
void list_rings(const accelplan_topology *topology, bench::Results &results) {
  Outputs out;
  for (uint32_t mask = 0; mask < 1U << accelplan_topology_device_count(topology); ++mask) {
    std::vector<int64_t> free;
    for (uint32_t rest = mask; rest != 0; rest &= rest - 1) free.push_back(std::countr_zero(rest));
    for (int64_t count = 2; count <= std::ssize(free); ++count) {
      place(topology, count, free, out);
      results.add(std::to_string(mask) + " " + std::to_string(count), static_cast<double>(out.bottleneck) / 1e9);
    }
  }
}

// 128 machines of 8 devices, with every machine free and then with three in ten taken at random.
void time_cluster(const accelplan_topology *topology, bench::Results &results) {
  accelplan_cluster *cluster = nullptr;
  check(accelplan_cluster_create(topology, &cluster, nullptr));
  Outputs out;
  const auto place_job = [&](int64_t) {
    check(accelplan_cluster_place(cluster, 1024, 8, -1, 0, nullptr, 0, out.ids.data(), 1024, &out.count, &out.position,
                                  &out.bottleneck, &out.optimal, nullptr));
    if (out.count != 1024 || out.optimal == 0) check(ACCELPLAN_STATUS_INTERNAL);
  };
  place_job(0);
  results.add("all free", bench::seconds_per_call(place_job));
  std::mt19937 random(1);
  for (int64_t device = 0; device < accelplan_topology_device_count(topology); device += 8) {
    if (random() % 10 < 3) check(accelplan_cluster_set_healthy(cluster, device, 0, nullptr));
  }
  results.add("30% taken", bench::seconds_per_call(place_job));
  accelplan_cluster_free(cluster);
}

}  // namespace

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  const std::string mode = argv[1];
  accelplan_topology *topology = nullptr;
  const auto start = std::chrono::steady_clock::now();
  if (argc == 3) {
    check(accelplan_topology_from_path(nullptr, argv[2], &topology, nullptr));
  } else {
    accelplan_topology_builder *builder = nullptr;
    check(accelplan_topology_builder_create(nullptr, &builder, nullptr));
    check(accelplan_topology_builder_add_path(builder, argv[2], nullptr));
    check(accelplan_topology_builder_add_name(builder, argv[3], nullptr));
    check(accelplan_topology_builder_build(builder, &topology, nullptr));
    accelplan_topology_builder_free(builder);
  }
  const std::chrono::duration<double> loading = std::chrono::steady_clock::now() - start;

  bench::Results results;
  if (mode == "machine") time_machine(topology, results);
  if (mode == "rings") list_rings(topology, results);
  if (mode == "cluster") time_cluster(topology, results);
  if (mode == "load") {
    results.add("seconds", loading.count());
    results.add("peak_bytes", bench::peak_bytes());
  }
  accelplan_topology_free(topology);
}
