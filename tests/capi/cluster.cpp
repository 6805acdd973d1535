#include <accelplan/accelplan.h>

#include <atomic>
#include <boost/test/unit_test.hpp>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace {

using DeviceIds = std::vector<int64_t>;
using OwnedPlan = std::unique_ptr<accelplan_plan, decltype(&accelplan_plan_free)>;

std::string gpu_node(const std::string &name, int gpus = 4) {
  const std::string count = R"({"nvidia.com/gpu": ")" + std::to_string(gpus) + "\"}";
  return R"({"kind": "Node", "metadata": {"name": ")" + name +
         R"(", "labels": {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"}}, "status": {"capacity": )" + count +
         R"(, "allocatable": )" + count + "}}";
}

std::string gpu_pod(const std::string &metadata, int gpus) {
  return R"({"kind": "Pod", "metadata": {)" + metadata +
         R"(}, "spec": {"nodeName": "a", "containers": [{"resources": {"limits": {"nvidia.com/gpu": ")" +
         std::to_string(gpus) + R"("}}}]}})";
}

struct Scheduler {
  Scheduler() {
    accelplan_cluster_from_catalog(nullptr, &cluster, nullptr);
    accelplan_model_from_name("llama-3.1-70b", &model, nullptr);
    accelplan_options_create(&options, nullptr);
    accelplan_options_set(options, "context", "8k", nullptr);
    accelplan_options_set(options, "max-machines", "1", nullptr);
    update(gpu_node("a") + "," + gpu_node("b"));
  }
  ~Scheduler() {
    accelplan_cluster_free(cluster);
    accelplan_model_free(model);
    accelplan_options_free(options);
  }

  void update(const std::string &items) const {
    const std::string text = R"({"kind": "List", "items": [)" + items + "]}";
    accelplan_topology *topology = nullptr;
    BOOST_REQUIRE(accelplan_topology_from_buffer(nullptr, text.data(), std::ssize(text), nullptr, &topology, nullptr) ==
                  0);
    BOOST_REQUIRE(accelplan_cluster_update_machines(cluster, topology, nullptr, nullptr) == 0);
    accelplan_topology_free(topology);
  }

  DeviceIds available() const {
    DeviceIds ids(64);
    int64_t count = 0;
    accelplan_cluster_available_devices(cluster, ids.data(), 64, &count, nullptr);
    return {ids.begin(), ids.begin() + count};
  }

  bool claim(const char *name, const DeviceIds &ids) const {
    accelplan_bool claimed = 0;
    accelplan_cluster_claim_devices(cluster, name, ids.data(), std::ssize(ids), -1, &claimed, nullptr);
    return claimed != 0;
  }

  OwnedPlan plan() const {
    accelplan_plan *made = nullptr;
    accelplan_plan_from_cluster(model, cluster, options, &made, nullptr);
    return {made, accelplan_plan_free};
  }

  DeviceIds kinds(const std::vector<const char *> &names) const {
    DeviceIds found(names.size());
    int64_t count = 0;
    accelplan_cluster_machine_kinds(cluster, names.data(), std::ssize(names), found.data(), std::ssize(found), &count,
                                    nullptr);
    return found;
  }

  accelplan_cluster *cluster = nullptr;
  accelplan_model *model = nullptr;
  accelplan_options *options = nullptr;
  accelplan_bool done = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(scheduling, Scheduler)

BOOST_AUTO_TEST_CASE(two_free_on_each_of_two_nodes_hold_no_pod_of_four) {
  accelplan_options_set(options, "tp", "4", nullptr);
  BOOST_TEST(claim("others", {0, 1, 4, 5}));
  BOOST_TEST(accelplan_plan_reason(plan().get()) == "devices");
  accelplan_options_set(options, "max-machines", "2", nullptr);
  BOOST_TEST(accelplan_plan_fits(plan().get()) == 1);
}

BOOST_AUTO_TEST_CASE(threads_that_plan_and_claim_at_once_fill_the_cluster_exactly) {
  std::atomic<int> admitted = 0;
  {
    std::vector<std::jthread> threads;
    for (const char *name : {"p", "q", "r", "s", "t", "u", "v", "w"}) {
      threads.emplace_back([&, name] {
        accelplan_plan *made = nullptr;
        accelplan_cluster_plan_and_claim(cluster, name, model, options, &made, nullptr);
        admitted += accelplan_plan_fits(made) * static_cast<int>(accelplan_plan_tp(made));
        accelplan_plan_free(made);
      });
    }
  }
  BOOST_TEST((admitted == 8 && available().empty()));
}

BOOST_AUTO_TEST_CASE(a_pod_counts_once_when_it_has_its_claims_name) {
  BOOST_TEST((claim("chat", {2, 3}) && claim("ml/batch", {1})));
  const auto free_with = [&](const std::string &pods) {
    update(gpu_node("a") + "," + pods);
    return available().size() - 4;
  };
  BOOST_TEST(free_with(gpu_pod(R"("name": "chat")", 2)) == 1U);
  BOOST_TEST(free_with(gpu_pod(R"("name": "x", "namespace": "ml", "annotations": {"accelplan/claim": "batch"})", 1)) ==
             1U);
  BOOST_TEST(free_with(gpu_pod(R"("name": "batch", "namespace": "other")", 1)) == 0U);
  BOOST_TEST(free_with(gpu_pod(R"("name": "batch", "namespace": "ml", "deletionTimestamp": "2026-01-01")", 1)) == 0U);
  BOOST_TEST(free_with(gpu_pod(R"("name": "chat")", 3)) == 0U);
  BOOST_TEST(free_with(gpu_pod(R"("name": "chat")", 2)) == 1U);
  // Its pod still runs.
  accelplan_cluster_release(cluster, "chat", &done, nullptr);
  BOOST_TEST(available().size() == 5U);
  BOOST_TEST(!claim("chat", {4}));
  update(gpu_node("a"));
  BOOST_TEST(claim("chat", {4}));
}

BOOST_AUTO_TEST_CASE(a_resource_claim_goes_by_the_annotation_of_its_pod) {
  const std::string slice =
      R"({"apiVersion": "resource.k8s.io/v1", "spec": {"driver": "gpu.nvidia.com", "nodeName": "c",
      "pool": {"name": "c"}, "devices": [{"name": "gpu-0"}, {"name": "gpu-1"}]}})";
  update(slice);
  BOOST_TEST(claim("ml/chat", {8}));
  update(slice + R"(, {"kind": "Pod", "metadata": {"namespace": "ml", "name": "chat-77",
      "annotations": {"accelplan/claim": "ml/chat"}}, "spec": {"nodeName": "c", "resourceClaims": []}},
      {"kind": "ResourceClaim", "metadata": {"namespace": "ml", "name": "g-x"}, "spec": {"devices": {}}, "status": {
      "reservedFor": [{"name": "chat-77"}],
      "allocation": {"devices": {"results": [{"driver": "gpu.nvidia.com", "pool": "c", "device": "gpu-1"}]}}}})");
  BOOST_TEST(available().back() == 8);
}

BOOST_AUTO_TEST_CASE(ids_and_claims_outlive_the_other_machines) {
  BOOST_TEST(claim("job", {5}));
  accelplan_cluster_set_healthy(cluster, 0, 0, nullptr);
  const OwnedPlan overtaken = plan();
  accelplan_cluster_remove_machine(cluster, "a", &done, nullptr);
  BOOST_TEST((done == 1 && available() == DeviceIds{4, 6, 7}));
  BOOST_TEST((accelplan_cluster_claim_plan(cluster, "late", overtaken.get(), &done, nullptr) == 0 && done == 0));
  update(gpu_node("c", 2) + "," + gpu_node("a"));
  BOOST_TEST((available() == DeviceIds{1, 2, 3, 4, 6, 7, 8, 9}));
  accelplan_cluster_set_cordoned(cluster, "b", 1, nullptr);
  update(gpu_node("b"));
  BOOST_TEST((available() == DeviceIds{1, 2, 3, 8, 9}));
  BOOST_TEST(accelplan_cluster_set_cordoned(cluster, "d", 1, nullptr) == ACCELPLAN_STATUS_NOT_FOUND);
}

BOOST_AUTO_TEST_CASE(machines_are_of_one_kind_until_they_differ) {
  update(gpu_node("c") + "," + gpu_node("d", 8));
  const DeviceIds before = kinds({"a", "b", "c", "d", "e"});
  BOOST_TEST((before[0] == before[1] && before[1] == before[2] && before[2] != before[3] && before[4] == -1));
  BOOST_TEST(claim("job", {4, 5, 6}));
  const DeviceIds after = kinds({"a", "b"});
  BOOST_TEST((after[0] == before[0] && after[1] != before[1]));

  // A plan for one machine is claimed on that machine.
  for (const char *name : {"b", "c"}) {
    accelplan_topology *machine = nullptr;
    accelplan_plan *made = nullptr;
    accelplan_cluster_machine_topology(cluster, name, 0, &machine, nullptr);
    accelplan_plan_create(model, machine, options, &made, nullptr);
    BOOST_TEST(accelplan_plan_fits(made) == (name == std::string("c") ? 1 : 0));
    accelplan_cluster_claim_plan(cluster, name, made, &done, nullptr);
    accelplan_plan_free(made);
    accelplan_topology_free(machine);
  }
  BOOST_TEST((done == 1 && kinds({"a"})[0] == before[0] && kinds({"c"})[0] != before[2]));
}

BOOST_AUTO_TEST_CASE(a_packing_is_claimed_in_its_order) {
  accelplan_packing_builder *builder = nullptr;
  accelplan_packing *packing = nullptr;
  accelplan_topology *machine = nullptr;
  BOOST_TEST(claim("others", {0, 1, 2}));
  accelplan_cluster_machine_topology(cluster, "a", 1, &machine, nullptr);
  accelplan_packing_builder_create(machine, &builder, nullptr);
  for (const char *name : {"qwen3-0.6b", "qwen3-14b", "llama-3.1-8b"}) {
    accelplan_model *each = nullptr;
    accelplan_model_from_name(name, &each, nullptr);
    accelplan_packing_builder_add_model(builder, each, nullptr, nullptr);
    accelplan_model_free(each);
  }
  accelplan_packing_builder_build(builder, &packing, nullptr);
  DeviceIds order(3);
  int64_t count = 0, left = 0;
  accelplan_packing_order(packing, order.data(), 3, &count, nullptr);
  BOOST_TEST((accelplan_packing_fits(packing) == 1 && order == DeviceIds{1, 2, 0}));
  for (const int64_t index : order) {
    accelplan_plan *made = nullptr;
    accelplan_packing_plan(packing, index, &made, nullptr);
    accelplan_cluster_claim_plan(cluster, std::to_string(index).c_str(), made, &done, nullptr);
    BOOST_TEST(done == 1);
    accelplan_plan_free(made);
  }
  accelplan_cluster_available_bytes(cluster, 3, &left, nullptr);
  BOOST_TEST((left > 0 && left < int64_t{8} << 30));
  accelplan_packing_free(packing);
  accelplan_packing_builder_free(builder);
  accelplan_topology_free(machine);
}

BOOST_AUTO_TEST_SUITE_END()
