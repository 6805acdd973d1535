// Random days of a Kubernetes cluster, beside a model that only counts.
#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <map>
#include <set>
#include <thread>

#include "base/document.hpp"
#include "base/text.hpp"
#include "hardware.hpp"
#include "place/cluster.hpp"
#include "topology/saved.hpp"
#include "topology/sources.hpp"

using namespace accelplan;

namespace {

samples::Hardware read_listing(const std::string &text) {
  return build_topology(Catalog::built_in(), view_of_bytes(*Catalog::built_in(), text, "listing"));
}

struct ModelNode {
  std::string name;
  bool has_dra = false, is_present = false, is_ready = true, is_cordoned = false;
  int gpus = 0;
  std::map<std::string, std::set<int>> pods;  // with the GPUs that each really has

  std::vector<int> idle_gpus() const {
    std::vector<int> idle;
    for (int gpu = 0; gpu < gpus; ++gpu) {
      if (std::ranges::none_of(pods, [&](const auto &pod) { return pod.second.contains(gpu); })) idle.push_back(gpu);
    }
    return idle;
  }

  bool start_pod(const std::string &pod, size_t size, std::mt19937 &random) {
    std::vector<int> idle = idle_gpus();
    if (idle.size() < size) return false;
    std::shuffle(idle.begin(), idle.end(), random);
    pods[pod].insert(idle.begin(), idle.begin() + static_cast<int64_t>(size));
    return true;
  }

  std::string listing() const {
    const std::string count = has_dra ? "{}" : format(R"({{"nvidia.com/gpu": "{}"}})", gpus);
    std::vector<std::string> items = {format(
        R"({{"kind": "Node", "metadata": {{"name": "{}", "labels": {{"nvidia.com/gpu.product": "NVIDIA-L4"}}}},
        "spec": {{"unschedulable": {}}}, "status": {{"capacity": {}, "allocatable": {}}}}})",
        name, !is_ready, count, count)};
    if (has_dra) items.push_back(resource_slice());
    for (const auto &[pod, own] : pods)
      items.push_back(has_dra ? resource_claim(pod, own) : pod_object(pod, own.size()));
    return format(R"({{"kind": "List", "items": [{}]}})", join(items, ","));
  }

 private:
  std::string resource_slice() const {
    std::vector<std::string> devices;
    for (const int64_t gpu : samples::ids_below(gpus)) {
      devices.push_back(format(R"({{"name": "gpu-{0}", "attributes": {{"uuid": {{"string": "GPU-{1}-{0}"}},
          "productName": {{"string": "NVIDIA L4"}}}}}})",
                               gpu, name));
    }
    return format(R"({{"kind": "ResourceSlice", "spec": {{"driver": "gpu.nvidia.com", "nodeName": "{0}",
        "pool": {{"name": "{0}"}}, "devices": [{1}]}}}})",
                  name, join(devices, ","));
  }

  std::string resource_claim(const std::string &pod, const std::set<int> &own) const {
    std::vector<std::string> results;
    results.reserve(own.size());
    for (const int gpu : own)
      results.push_back(format(R"({{"driver": "gpu.nvidia.com", "pool": "{}", "device": "gpu-{}"}})", name, gpu));
    return format(R"({{"kind": "ResourceClaim", "metadata": {{"namespace": "ml", "name": "{0}-x7k2p"}},
        "spec": {{"devices": {{}}}}, "status": {{"reservedFor": [{{"name": "{0}"}}],
        "allocation": {{"devices": {{"results": [{1}]}}}}}}}})",
                  pod, join(results, ","));
  }

  std::string pod_object(const std::string &pod, size_t size) const {
    return format(R"({{"kind": "Pod", "metadata": {{"namespace": "ml", "name": "{}"}}, "spec": {{"nodeName": "{}",
        "containers": [{{"resources": {{"limits": {{"nvidia.com/gpu": "{}"}}}}}}]}}}})",
                  pod, name, size);
  }
};

// Has the events of its own nodes, and claims anywhere under its own names.
struct Operator {
  int number;
  std::mt19937 random;
  std::vector<ModelNode> nodes;
  std::map<std::string, size_t> claims;  // by the pod's name, with their sizes
  int names = 0, faults = 0;

  std::string new_name() { return format("p{}-{}", number, ++names); }

  void act(Cluster &cluster) {
    const auto roll = random() % 10;
    if (roll < 4) return change_node(cluster, nodes[random() % nodes.size()]);
    if (roll < 7 || claims.empty()) {
      const std::string name = new_name();
      const auto size = static_cast<int64_t>(1 + random() % 3);
      if (cluster.claim_best("ml/" + name, {size, size}, false)) claims[name] = static_cast<size_t>(size);
      return;
    }
    const auto claim = std::next(claims.begin(), static_cast<int64_t>(random() % claims.size()));
    faults += cluster.release("ml/" + claim->first) ? 0 : 1;
    claims.erase(claim);
  }

  void change_node(Cluster &cluster, ModelNode &node) {
    const auto event = node.is_present ? random() % 12 : 0;
    if (event == 1) {
      faults += cluster.remove_machine(node.name) ? 0 : 1;
      node.is_present = false;
      node.pods.clear();
      return;
    }
    if (event == 2) return cluster.set_cordoned(node.name, node.is_cordoned = random() % 3 == 0);
    if (event == 0) {
      node.is_present = true;
      node.gpus = 2 << (random() % 3);
      node.pods.clear();
    }
    if (event == 3) node.is_ready = random() % 3 != 0;
    if (event == 4 || event == 5) node.start_pod(new_name(), 1 + random() % 2, random);
    if (event > 5 && !node.pods.empty())
      node.pods.erase(std::next(node.pods.begin(), static_cast<int64_t>(random() % node.pods.size())));
    cluster.update_machines(read_listing(node.listing()));
  }
};

struct SavedClaim {
  std::string machine;
  std::set<int> gpus;  // that are not absent
  size_t holds = 0;
};

class Day {
 public:
  Day(unsigned seed, int threads) : random_(seed) {
    for (int number = 0; number < threads; ++number) {
      Operator &each = operators_.emplace_back(Operator{number, std::mt19937(random_())});
      for (int index = 0; index < 8 / threads + 1; ++index)
        each.nodes.push_back({format("n{}-{}", number, index), index % 2 == 0});
    }
    for (Operator &each : operators_) {
      for (ModelNode &node : each.nodes) nodes_[node.name] = &node;
    }
  }

  void run(int rounds, int steps) {
    for (int round = 0; round < rounds; ++round) {
      {
        std::vector<std::jthread> threads;
        threads.reserve(operators_.size());
        for (Operator &each : operators_) {
          threads.emplace_back([&] {
            for (int step = 0; step < steps; ++step) each.act(*cluster_);
          });
        }
      }
      compare();
      start_a_claimed_pod();
      compare();
      if (round % 4 == 0) restart();
    }
  }

  int bound = 0, moved = 0, absent = 0;

 private:
  std::map<std::string, SavedClaim> saved_claims() const {
    const Document saved = Document::from_json(cluster_->to_json(), "");
    std::map<std::string, SavedClaim> claims;
    for (const Node entry : saved.root()["claims"]) {
      SavedClaim &claim = claims[std::string(entry["name"].text().substr(3))];
      for (const Node hold : entry["holds"]) {
        const Node device = hold["device"];
        const ModelNode &node = *nodes_.at(claim.machine = device["machine"].text());
        const bool is_there = node.is_present && device["index"].integer() < node.gpus;
        BOOST_REQUIRE(device["absent"].boolean() == !is_there);
        if (is_there) claim.gpus.insert(static_cast<int>(device["index"].integer()));
        ++claim.holds;
      }
    }
    return claims;
  }

  // What no pod has, less what is promised to pods that have yet to start.
  static int64_t room_on(const ModelNode &node, const std::map<std::string, SavedClaim> &claims) {
    int64_t room = std::ssize(node.idle_gpus());
    for (const auto &[name, claim] : claims) {
      if (claim.machine == node.name && !node.pods.contains(name)) room -= std::ssize(claim.gpus);
    }
    return std::max<int64_t>(room, 0);
  }

  void compare() {
    const auto claims = saved_claims();
    std::set<std::pair<std::string, int>> held;
    size_t count = 0;
    for (const Operator &each : operators_) {
      BOOST_REQUIRE(each.faults == 0);
      count += each.claims.size();
      for (const auto &[name, size] : each.claims) BOOST_REQUIRE(claims.at(name).holds == size);
    }
    BOOST_REQUIRE(claims.size() == count);
    for (const auto &[name, claim] : claims) {
      for (const int gpu : claim.gpus) BOOST_REQUIRE(held.emplace(claim.machine, gpu).second);
      const ModelNode &node = *nodes_.at(claim.machine);
      if (node.has_dra && node.pods.contains(name)) BOOST_REQUIRE(claim.gpus == node.pods.at(name));
      absent += claim.gpus.size() < claim.holds ? 1 : 0;
    }
    const auto [topology, free] = cluster_->offer(/*shared=*/false);
    std::map<std::string, int64_t> offered;
    for (const FreeDevice &device : free) {
      const int64_t machine = topology->machine_of(device.id);
      const ModelNode &node = *nodes_.at(topology->machines()[machine].name);
      const auto gpu = static_cast<int>(device.id - topology->first_device(machine));
      BOOST_REQUIRE(!held.contains({node.name, gpu}));
      BOOST_REQUIRE((!node.has_dra || std::ranges::count(node.idle_gpus(), gpu) == 1));
      ++offered[node.name];
    }
    for (const auto &[name, node] : nodes_) {
      const bool takes_work = node->is_present && node->is_ready && !node->is_cordoned;
      BOOST_REQUIRE_EQUAL(offered[name], takes_work ? room_on(*node, claims) : 0);
      if (node->is_present)
        BOOST_REQUIRE_EQUAL(std::ssize(free_devices(*cluster_->machine_topology(name, false))), offered[name]);
    }
  }

  // Kubernetes picks the GPUs, and now and then another node.
  void start_a_claimed_pod() {
    const auto claims = saved_claims();
    if (claims.empty()) return;
    const auto &[name, claim] = *std::next(claims.begin(), static_cast<int64_t>(random_() % claims.size()));
    ModelNode *node = nodes_.at(claim.machine);
    if (node->pods.contains(name)) return;
    if (random_() % 3 == 0 || claim.gpus.size() < claim.holds) {
      node = std::next(nodes_.begin(), static_cast<int64_t>(random_() % nodes_.size()))->second;
      if (node->name == claim.machine || !node->is_present || std::cmp_less(room_on(*node, claims), claim.holds))
        return;
      ++moved;
    }
    if (!node->start_pod(name, claim.holds, random_)) return;
    ++bound;
    cluster_->update_machines(read_listing(node->listing()));
    BOOST_REQUIRE(saved_claims().at(name).machine == node->name);
  }

  // Onto its own saved topology, or onto a new listing in another order.
  void restart() {
    const std::string saved = cluster_->to_json();
    Cluster relisted(samples::built({}));
    for (auto each = nodes_.rbegin(); each != nodes_.rend(); ++each) {
      if (each->second->is_present) relisted.update_machines(read_listing(each->second->listing()));
    }
    const auto topology = random_() % 2 == 0 || cluster_->device_count() == 0
                              ? relisted.topology()
                              : read_listing(topology_to_json(*cluster_->topology()));
    cluster_ = std::make_unique<Cluster>(*Cluster::from_json(topology, saved, "saved"));
    BOOST_REQUIRE(cluster_->to_json() == saved);
    compare();
  }

  std::mt19937 random_;
  std::vector<Operator> operators_;
  std::map<std::string, ModelNode *> nodes_;
  std::unique_ptr<Cluster> cluster_ = std::make_unique<Cluster>(samples::built({}));
};

}  // namespace

BOOST_AUTO_TEST_CASE(no_device_is_doubled_or_lost_as_nodes_pods_and_claims_come_and_go) {
  // One thread is compared after each event, and eight after each burst.
  for (const auto &[threads, rounds, steps] : {std::tuple(1, 1500, 1), std::tuple(8, 300, 3)}) {
    BOOST_TEST_CONTEXT(threads << " threads") {
      Day day(/*seed=*/2, threads);
      day.run(rounds, steps);
      BOOST_TEST((day.bound > 10 && day.moved > 0 && day.absent > 0));
    }
  }
}
