#include "cluster.hpp"

#include "base/file.hpp"
#include "call.hpp"
#include "catalog.hpp"
#include "place.hpp"
#include "topology.hpp"

using namespace accelplan;
using namespace accelplan::capi;

namespace {

template <typename Fact>
void output_holds(const accelplan_cluster *cluster, const char *name, const Fact &fact, int64_t *out_items,
                  int64_t capacity, int64_t *out_count) {
  output(out_count, "out_count");
  const std::vector<Hold> holds = required(cluster, "cluster").value->holds_of(required_text(name, "name"));
  std::vector<int64_t> items(holds.size());
  std::ranges::transform(holds, items.begin(), fact);
  output_array(items, out_items, capacity, out_count);
}

}  // namespace

accelplan_status accelplan_cluster_create(const accelplan_topology *topology, accelplan_cluster **out_cluster,
                                          accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_cluster, "out_cluster");
    result = new accelplan_cluster{std::make_unique<Cluster>(required(topology, "topology").value)};
  });
}

accelplan_status accelplan_cluster_from_catalog(const accelplan_catalog *catalog, accelplan_cluster **out_cluster,
                                                accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_cluster, "out_cluster");
    result = new accelplan_cluster{std::make_unique<Cluster>(build_topology(catalog_or_built_in(catalog), {}))};
  });
}

accelplan_status accelplan_cluster_from_buffer(const accelplan_topology *topology, const char *data, int64_t size,
                                               const char *label, accelplan_cluster **out_cluster,
                                               accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_cluster, "out_cluster");
    result = new accelplan_cluster{
        Cluster::from_json(required(topology, "topology").value, input_buffer(data, size), optional_text(label))};
  });
}

accelplan_status accelplan_cluster_from_path(const accelplan_topology *topology, const char *path,
                                             accelplan_cluster **out_cluster, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_cluster, "out_cluster");
    const std::string file(required_text(path, "path"));
    result = new accelplan_cluster{Cluster::from_json(required(topology, "topology").value, read_file(file), file)};
  });
}

accelplan_status accelplan_cluster_clone(const accelplan_cluster *cluster, accelplan_cluster **out_cluster,
                                         accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_cluster, "out_cluster");
    result = new accelplan_cluster{std::make_unique<Cluster>(*required(cluster, "cluster").value)};
  });
}

void accelplan_cluster_free(accelplan_cluster *cluster) { delete cluster; }

accelplan_status accelplan_cluster_to_json(const accelplan_cluster *cluster, char **out_json,
                                           accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_json, "out_json");
    result = owned_string(required(cluster, "cluster").value->to_json());
  });
}

accelplan_status accelplan_cluster_save(const accelplan_cluster *cluster, const char *path,
                                        accelplan_error **out_error) {
  return guarded(out_error, [&] {
    write_file(std::string(required_text(path, "path")), required(cluster, "cluster").value->to_json() + '\n');
  });
}

accelplan_status accelplan_cluster_place(const accelplan_cluster *cluster, int64_t count, int64_t per_machine,
                                         int64_t memory_bytes, accelplan_bool shared, const int64_t *required_ids,
                                         int64_t required_count, int64_t *out_ids, int64_t capacity, int64_t *out_count,
                                         int64_t *out_limiting_position, int64_t *out_bottleneck_bytes_per_s,
                                         accelplan_bool *out_optimal, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    const PlacementOutputs outputs{out_ids,    capacity, out_count, out_limiting_position, out_bottleneck_bytes_per_s,
                                   out_optimal};
    outputs.clear();
    const Cluster &state = *required(cluster, "cluster").value;
    const PlaceRequest request = place_request(count, per_machine, memory_bytes, required_ids, required_count);
    outputs.fill(std::clamp<int64_t>(count, 0, state.device_count()),
                 [&](std::span<int64_t> ring) { return state.place(request, shared != 0, ring); });
  });
}

accelplan_status accelplan_cluster_claim(accelplan_cluster *cluster, const char *name, int64_t count,
                                         int64_t per_machine, int64_t memory_bytes, accelplan_bool shared,
                                         const int64_t *required_ids, int64_t required_count,
                                         accelplan_bool *out_claimed, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &claimed = output(out_claimed, "out_claimed");
    const PlaceRequest request = place_request(count, per_machine, memory_bytes, required_ids, required_count);
    claimed = required(cluster, "cluster").value->claim_best(required_text(name, "name"), request, shared != 0) ? 1 : 0;
  });
}

accelplan_status accelplan_cluster_claim_devices(accelplan_cluster *cluster, const char *name, const int64_t *ids,
                                                 int64_t id_count, int64_t shared_bytes, accelplan_bool *out_claimed,
                                                 accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &claimed = output(out_claimed, "out_claimed");
    std::vector<Hold> holds;
    for (const int64_t id : input_array(ids, id_count, "ids")) {
      holds.push_back({.device = id, .bytes = shared_bytes != -1 ? std::optional(shared_bytes) : std::nullopt});
    }
    claimed = required(cluster, "cluster").value->claim(required_text(name, "name"), holds) ? 1 : 0;
  });
}

accelplan_status accelplan_cluster_claimed_devices(const accelplan_cluster *cluster, const char *name, int64_t *out_ids,
                                                   int64_t capacity, int64_t *out_count, accelplan_error **out_error) {
  return guarded(out_error, [&] { output_holds(cluster, name, &Hold::device, out_ids, capacity, out_count); });
}

accelplan_status accelplan_cluster_claimed_slices(const accelplan_cluster *cluster, const char *name,
                                                  int64_t *out_slices, int64_t capacity, int64_t *out_count,
                                                  accelplan_error **out_error) {
  return guarded(out_error, [&] {
    const auto slice_of = [](const Hold &hold) { return or_unknown(hold.slice); };
    output_holds(cluster, name, slice_of, out_slices, capacity, out_count);
  });
}

accelplan_status accelplan_cluster_release(accelplan_cluster *cluster, const char *name, accelplan_bool *out_released,
                                           accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &released = output(out_released, "out_released");
    released = required(cluster, "cluster").value->release(required_text(name, "name")) ? 1 : 0;
  });
}

accelplan_status accelplan_cluster_set_healthy(accelplan_cluster *cluster, int64_t device, accelplan_bool healthy,
                                               accelplan_error **out_error) {
  return guarded(out_error, [&] { required(cluster, "cluster").value->set_healthy(device, healthy != 0); });
}

accelplan_status accelplan_cluster_available_devices(const accelplan_cluster *cluster, int64_t *out_ids,
                                                     int64_t capacity, int64_t *out_count,
                                                     accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output(out_count, "out_count");
    output_free_ids(required(cluster, "cluster").value->free_devices(/*shared=*/true), out_ids, capacity, out_count);
  });
}

accelplan_status accelplan_cluster_available_bytes(const accelplan_cluster *cluster, int64_t device, int64_t *out_bytes,
                                                   accelplan_error **out_error) {
  return guarded(out_error, [&] {
    int64_t &bytes = output(out_bytes, "out_bytes");
    bytes = or_unknown(required(cluster, "cluster").value->free_bytes(device));
  });
}

accelplan_status accelplan_cluster_update_machines(accelplan_cluster *cluster, const accelplan_topology *topology,
                                                   const char *machine, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    required(cluster, "cluster").value->update_machines(required(topology, "topology").value, optional_text(machine));
  });
}

accelplan_status accelplan_cluster_remove_machine(accelplan_cluster *cluster, const char *machine,
                                                  accelplan_bool *out_removed, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &removed = output(out_removed, "out_removed");
    removed = required(cluster, "cluster").value->remove_machine(required_text(machine, "machine")) ? 1 : 0;
  });
}

accelplan_status accelplan_cluster_set_cordoned(accelplan_cluster *cluster, const char *machine,
                                                accelplan_bool cordoned, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    required(cluster, "cluster").value->set_cordoned(required_text(machine, "machine"), cordoned != 0);
  });
}

accelplan_status accelplan_cluster_topology(const accelplan_cluster *cluster, accelplan_topology **out_topology,
                                            accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_topology, "out_topology");
    result = topology_handle(required(cluster, "cluster").value->topology());
  });
}

accelplan_status accelplan_cluster_machine_topology(const accelplan_cluster *cluster, const char *machine,
                                                    accelplan_bool shared, accelplan_topology **out_topology,
                                                    accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_topology, "out_topology");
    result = topology_handle(
        required(cluster, "cluster").value->machine_topology(required_text(machine, "machine"), shared != 0));
  });
}

accelplan_status accelplan_cluster_machine_kinds(const accelplan_cluster *cluster, const char *const *machines,
                                                 int64_t machine_count, int64_t *out_kinds, int64_t capacity,
                                                 int64_t *out_count, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output(out_count, "out_count");
    const auto given = input_array(machines, machine_count, "machines");
    // A caller that is only learning the count does not pay for every name.
    std::vector<std::string_view> names(static_cast<size_t>(std::clamp<int64_t>(capacity, 0, machine_count)));
    for (size_t i = 0; i < names.size(); ++i) names[i] = required_text(given[i], "a machine");
    output_array(required(cluster, "cluster").value->machine_kinds(names), out_kinds, capacity, out_count);
    *out_count = machine_count;
  });
}
