#include <accelplan/accelplan.h>

#include <boost/test/unit_test.hpp>
#include <memory>
#include <string>
#include <vector>

namespace mesh_and_selection {

using Ids = std::vector<int64_t>;

// "ok", or the reason of the failure.
template <typename Function, typename... Args>
std::string reason(Function function, Args... args) {
  accelplan_error *error = nullptr;
  std::string word = function(args..., &error) == ACCELPLAN_STATUS_OK ? "ok" : accelplan_error_reason(error);
  accelplan_error_free(error);
  return word;
}

template <typename T, typename Function, typename... Args>
std::unique_ptr<T, void (*)(T *)> make(void (*release)(T *), Function function, Args... args) {
  T *handle = nullptr;
  if (const std::string word = reason(function, args..., &handle); word != "ok") throw std::runtime_error(word);
  return {handle, release};
}

template <typename Function, typename... Args>
std::string listed(Function function, Args... args) {
  int64_t count = 0;
  std::string text = reason(function, args..., nullptr, 0, &count);
  if (text != "ok") return text;
  Ids ids(static_cast<size_t>(count));
  reason(function, args..., ids.data(), count, &count);
  text.clear();
  for (const int64_t id : ids) text += (text.empty() ? "" : " ") + std::to_string(id);
  return text;
}

std::string link_of(const accelplan_mesh *mesh, int64_t source, int64_t target) {
  accelplan_link_type type = 0;
  const char *name = nullptr;
  int64_t speed = 0, latency = 0;
  const std::string word = reason(accelplan_mesh_link, mesh, source, target, &type, &name, &speed, &latency);
  return word != "ok"
             ? word
             : name + (" " + std::to_string(type) + " " + std::to_string(speed) + " " + std::to_string(latency));
}

auto reread(const accelplan_mesh *mesh) {
  const std::string json = make(accelplan_string_free, accelplan_mesh_to_json, mesh).get();
  return make(accelplan_mesh_free, accelplan_mesh_from_buffer, json.data(), std::ssize(json), nullptr);
}

BOOST_AUTO_TEST_SUITE(meshes_and_selections)

BOOST_AUTO_TEST_CASE(types_keep_paddles_numbers) {
  std::string names;
  for (int32_t type = 0; type < 7; ++type) names += accelplan_device_type_name(type) + std::string(" ");
  for (int32_t type = 0; type < 9; ++type) names += accelplan_link_type_name(type) + std::string(" ");
  BOOST_TEST(names == "UNKNOWN CPU GPU XPU NPU DCU NIC UNKNOWN LOC SYS PHB PIX PIB NVL NVB NET ");
  BOOST_TEST((accelplan_device_type_name(-1) == nullptr && accelplan_link_type_name(1000) == nullptr));
}

BOOST_AUTO_TEST_CASE(queries) {
  const int64_t shape[] = {2, 3}, ids[] = {2, 4, 5, 0, 1, 3}, place[] = {1, 2};
  const char *names[] = {"x", "y"};
  const auto mesh = make(accelplan_mesh_free, accelplan_mesh_create, "m", shape, 2, ids, 6, names, 2);
  BOOST_TEST(listed(accelplan_mesh_shape, mesh.get()) == "2 3");
  BOOST_TEST(listed(accelplan_mesh_ids, mesh.get()) == "2 4 5 0 1 3");
  BOOST_TEST(listed(accelplan_mesh_coordinates, mesh.get(), 1) == "1 1");
  BOOST_TEST(listed(accelplan_mesh_coordinates, mesh.get(), 6) == "not_in_mesh");
  BOOST_TEST(listed(accelplan_mesh_groups, mesh.get(), "x") == "2 0 4 1 5 3");
  BOOST_TEST(listed(accelplan_mesh_groups, nullptr, "x") == "null_argument");
  BOOST_TEST(accelplan_mesh_axis_name(mesh.get(), -1) == "y");
  BOOST_TEST((!accelplan_mesh_axis_name(mesh.get(), 2) && !accelplan_mesh_device_type(mesh.get())));
  BOOST_TEST((accelplan_mesh_contains(mesh.get(), 5) && !accelplan_mesh_contains(mesh.get(), -1)));
  int64_t number = 0, few[] = {-7, -7, -7};
  BOOST_TEST((reason(accelplan_mesh_id_at, mesh.get(), place, 2, &number) == "ok" && number == 3));
  BOOST_TEST(reason(accelplan_mesh_id_at, mesh.get(), shape, 2, &number) == "bad_coordinates");
  BOOST_TEST((reason(accelplan_mesh_index_in_group, mesh.get(), "y", 5, &number) == "ok" && number == 2));
  reason(accelplan_mesh_group, mesh.get(), "y", 1, few, 2, &number);
  BOOST_TEST((number == 3 && few[0] == 0 && few[1] == 1 && few[2] == -7));

  accelplan_mesh *refused = nullptr;
  BOOST_TEST(reason(accelplan_mesh_create, "m", shape, 2, ids, 6, names, 1, &refused) == "bad_shape");
  const auto large = make(accelplan_mesh_free, accelplan_mesh_from_megatron, 4, 1, 1, 65536, 4, nullptr, 10);
  BOOST_TEST(listed(accelplan_mesh_group, large.get(), "pp", 11) == "11 262155 524299 786443");
  const auto serving = make(accelplan_mesh_free, accelplan_mesh_from_vllm, 2, 1, 2, 3);
  const auto flat = make(accelplan_mesh_free, accelplan_mesh_flatten, serving.get(), "pp-pcp-tp", nullptr);
  BOOST_TEST(listed(accelplan_mesh_group, flat.get(), "pp_pcp_tp", 5) == "4 5 6 7");
}

BOOST_AUTO_TEST_CASE(records_from_code) {
  const auto bare = make(accelplan_mesh_free, accelplan_mesh_from_text, "x=2,y=2", nullptr);
  const auto builder = make(accelplan_mesh_builder_free, accelplan_mesh_builder_create, bare.get());
  const auto add_device = [&](int64_t id, const char *type, double clock) {
    return reason(accelplan_mesh_builder_add_device, builder.get(), id, id % 2, id / 2, type, 1.5e13, -1, 1024, clock);
  };
  for (const int64_t id : {3, 2, 1, 0}) add_device(id, "CPU", 2);
  BOOST_TEST(add_device(0, "GPU", 1.41) == "ok");
  BOOST_TEST(add_device(4, "GPU", 1) == "not_in_mesh");
  BOOST_TEST(add_device(0, "GPU", -2) == "bad_record");
  reason(accelplan_mesh_builder_add_link, builder.get(), 0, 1, "NVL", 100, 3);
  reason(accelplan_mesh_builder_add_link, builder.get(), 0, 2, "my fabric", -1, -1);
  BOOST_TEST(reason(accelplan_mesh_builder_add_link, builder.get(), 0, 9, "NET", 1, 1) == "not_in_mesh");
  const auto built = make(accelplan_mesh_free, accelplan_mesh_builder_build, builder.get());
  const auto mesh = reread(built.get());
  BOOST_TEST((accelplan_mesh_equal(mesh.get(), built.get()) && !accelplan_mesh_equal(mesh.get(), bare.get())));

  BOOST_TEST(link_of(mesh.get(), 0, 1) == "NVL 6 100 3");
  BOOST_TEST(link_of(mesh.get(), 0, 2) == "my fabric 0 -1 -1");
  BOOST_TEST(link_of(mesh.get(), 1, 0) == "no_record");
  BOOST_TEST(link_of(mesh.get(), 2, 0) == "no_record");
  BOOST_TEST(listed(accelplan_mesh_machines, mesh.get()) == "0 1");
  BOOST_TEST(listed(accelplan_mesh_machine_devices, mesh.get(), 1) == "2 3");
  BOOST_TEST(accelplan_mesh_device_type(mesh.get()) == "GPU");
  double single_flops = 0, double_flops = 0, clock = 0;
  int64_t bytes = 0;
  reason(accelplan_mesh_device_capability, mesh.get(), 0, &single_flops, &double_flops, &bytes, &clock);
  BOOST_TEST((single_flops == 1.5e13 && double_flops == -1 && bytes == 1024 && clock == 1.41));

  const auto column = make(accelplan_mesh_free, accelplan_mesh_submesh, mesh.get(), "x", 0);
  BOOST_TEST(listed(accelplan_mesh_link_targets, column.get(), 0) == "2");
  const std::string text = make(accelplan_string_free, accelplan_mesh_to_text, column.get()).get();
  BOOST_TEST((text.starts_with("mesh \"\" (x=2): devices [0, 2]\n") && text.ends_with("link 0 -> 2: my fabric")), text);
}

BOOST_AUTO_TEST_CASE(a_topology_binds_holds_and_saves_meshes) {
  auto cluster = make(accelplan_topology_free, accelplan_topology_from_name, nullptr, "2xp5.48xlarge");
  const int64_t shape[] = {2, 2}, ids[] = {6, 7, 9, 8}, outside[] = {0, 1, 2, 16};
  const auto create = [&](const char *name, const int64_t *devices) {
    return make(accelplan_mesh_free, accelplan_mesh_create, name, shape, 2, devices, 4, nullptr, 0);
  };
  const auto bound =
      reread(make(accelplan_mesh_free, accelplan_mesh_bind, create("train", ids).get(), cluster.get()).get());
  BOOST_TEST(link_of(bound.get(), 9, 8).starts_with("NVL 6 "));
  BOOST_TEST(link_of(bound.get(), 7, 8) == "NET 8 400000000000 -1");  // AWS gives the p5 3,200 Gb/s
  int64_t local_id = 0, machine = 0;
  accelplan_device_type type = 0;
  const char *type_name = nullptr;
  reason(accelplan_mesh_device, bound.get(), 9, &local_id, &machine, &type, &type_name);
  BOOST_TEST((local_id == 1 && machine == 1 && type == ACCELPLAN_DEVICE_TYPE_GPU));

  accelplan_topology *refused = nullptr;
  BOOST_TEST(reason(accelplan_topology_with_mesh, cluster.get(), create("", ids).get(), &refused) == "unnamed_mesh");
  BOOST_TEST(reason(accelplan_topology_with_mesh, cluster.get(), create("x", outside).get(), &refused) ==
             "not_available");
  for (const char *name : {"train", "eval"}) {
    cluster = make(accelplan_topology_free, accelplan_topology_with_mesh, cluster.get(), create(name, ids).get());
  }
  cluster = make(accelplan_topology_free, accelplan_topology_with_mesh, cluster.get(), bound.get());
  const std::string json = make(accelplan_string_free, accelplan_topology_to_json, cluster.get()).get();
  cluster =
      make(accelplan_topology_free, accelplan_topology_from_buffer, nullptr, json.data(), std::ssize(json), nullptr);
  BOOST_TEST(accelplan_topology_mesh_count(cluster.get()) == 2);
  BOOST_TEST(accelplan_topology_mesh_name(cluster.get(), 0) == "eval");
  const auto held = make(accelplan_mesh_free, accelplan_topology_mesh, cluster.get(), "train");
  cluster.reset();
  BOOST_TEST(accelplan_mesh_equal(held.get(), bound.get()));
}

BOOST_AUTO_TEST_CASE(selecting_by_count) {
  const int64_t ids[] = {3, 1};
  const auto release = accelplan_selection_free;
  const auto list = make(release, accelplan_selection_from_ids, ids, 2, 4, -1, 0);
  BOOST_TEST((accelplan_selection_root(list.get()) == 3 && accelplan_selection_variable_count(list.get()) == -1));
  BOOST_TEST(accelplan_selection_root(make(release, accelplan_selection_from_count, 0, 4, -1, 0).get()) == -1);
  BOOST_TEST(listed(accelplan_selection_ids, make(release, accelplan_selection_from_text, "3", 1, -1, 1).get()) ==
             "0 1 2");
  const auto trainer = make(release, accelplan_selection_from_trainer, "auto", "auto", 0, 1, 0, 0);
  BOOST_TEST(accelplan_selection_accelerator(trainer.get()) == "mps");
  accelplan_selection *refused = nullptr;
  BOOST_TEST(reason(accelplan_selection_from_text, nullptr, 4, -1, 0, &refused) == "null_argument");
  BOOST_TEST(reason(accelplan_selection_from_count, 1, -2, -1, 0, &refused) == "negative_count");
}

BOOST_AUTO_TEST_CASE(an_environment_for_a_placement) {
  const auto cluster = make(accelplan_topology_free, accelplan_topology_from_name, nullptr, "2xp5.48xlarge");
  const int64_t ids[] = {11, 9};
  const char *inherited[] = {"PATH=/bin", "CUDA_VISIBLE_DEVICES=0"}, *name = nullptr, *value = nullptr;
  const auto chosen =
      make(accelplan_selection_free, accelplan_selection_from_physical, cluster.get(), ids, 2, inherited, 2);
  BOOST_TEST(listed(accelplan_selection_physical, chosen.get()) == "11 9");
  BOOST_TEST_REQUIRE(reason(accelplan_selection_variable, chosen.get(), 0, &name, &value) == "ok");
  BOOST_TEST(name + std::string("=") + value == "CUDA_VISIBLE_DEVICES=3,1");
  BOOST_TEST(reason(accelplan_selection_variable, chosen.get(), 1, &name, &value) == "out_of_range");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace mesh_and_selection
