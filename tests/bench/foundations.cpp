#include <vector>

#include "timing.hpp"

// Selection and rank groups through the C ABI, each from its arguments to a filled array.
int main() {
  bench::Results results;
  std::vector<int64_t> out(16384);
  int64_t count = 0;

  const auto time_selection = [&](const char *name, const auto &select) {
    results.add(name, bench::seconds_per_call([&](int64_t) {
                  accelplan_selection *selection = nullptr;
                  bench::check(select(&selection));
                  bench::check(accelplan_selection_ids(selection, out.data(), 8, &count, nullptr));
                  accelplan_selection_free(selection);
                }));
  };
  const int64_t ids[] = {3, 1, 2, 0};
  time_selection("text",
                 [](auto result) { return accelplan_selection_from_text("0,1,2,3", 8, -1, 0, result, nullptr); });
  time_selection("count", [](auto result) { return accelplan_selection_from_count(8, 8, -1, 0, result, nullptr); });
  time_selection("list", [&](auto result) { return accelplan_selection_from_ids(ids, 4, 8, -1, 0, result, nullptr); });

  results.add("groups", bench::seconds_per_call([&](int64_t) {
                accelplan_mesh *mesh = nullptr;
                bench::check(accelplan_mesh_from_megatron(8, 2, 1, 64, 16, nullptr, 0, &mesh, nullptr));
                for (const char *axes : {"tp", "cp", "dp", "pp", "dp-cp"}) {
                  bench::check(accelplan_mesh_groups(mesh, axes, out.data(), std::ssize(out), &count, nullptr));
                }
                accelplan_mesh_free(mesh);
              }));

  for (const int64_t dp : {8, 8192}) {
    accelplan_mesh *mesh = nullptr;
    bench::check(accelplan_mesh_from_megatron(8, 1, 1, dp, 16, nullptr, 0, &mesh, nullptr));
    results.add("one group of " + std::to_string(accelplan_mesh_size(mesh)), bench::seconds_per_call([&](int64_t call) {
                  bench::check(accelplan_mesh_group(mesh, "pp", call % 1024, out.data(), 16, &count, nullptr));
                }));
    accelplan_mesh_free(mesh);
  }
}
