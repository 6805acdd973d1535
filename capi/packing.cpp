#include "accelplan/packing.h"

#include "call.hpp"
#include "launch/results.hpp"
#include "model.hpp"
#include "options.hpp"
#include "plan.hpp"
#include "topology.hpp"

using namespace accelplan;
using namespace accelplan::capi;

struct accelplan_packing {
  Packing value;
};

struct accelplan_packing_builder {
  std::shared_ptr<const Topology> topology;
  std::vector<PlanRequest> requests;
};

accelplan_status accelplan_packing_builder_create(const accelplan_topology *topology,
                                                  accelplan_packing_builder **out_builder,
                                                  accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_builder, "out_builder");
    result = new accelplan_packing_builder{required(topology, "topology").value};
  });
}

accelplan_status accelplan_packing_builder_add_model(accelplan_packing_builder *builder, const accelplan_model *model,
                                                     const accelplan_options *options, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    std::vector<PlanRequest> &requests = required(builder, "builder").requests;
    if (requests.size() == kMostPackedModels)
      fail(Status::limit, "too_many_models", "at most {} models can be packed", kMostPackedModels);
    PlanRequest request{required(model, "model").model, builder->topology, nullptr, options_or_defaults(options)};
    check_packable(request);
    requests.push_back(std::move(request));
  });
}

accelplan_status accelplan_packing_builder_build(const accelplan_packing_builder *builder,
                                                 accelplan_packing **out_packing, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_packing, "out_packing");
    result = new accelplan_packing{pack(required(builder, "builder").requests)};
  });
}

void accelplan_packing_builder_free(accelplan_packing_builder *builder) { delete builder; }

accelplan_bool accelplan_packing_fits(const accelplan_packing *packing) {
  return packing != nullptr && packing->value.fits();
}

accelplan_status accelplan_packing_order(const accelplan_packing *packing, int64_t *out_indices, int64_t capacity,
                                         int64_t *out_count, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output(out_count, "out_count");
    output_array(required(packing, "packing").value.order, out_indices, capacity, out_count);
  });
}

accelplan_status accelplan_packing_plan(const accelplan_packing *packing, int64_t index, accelplan_plan **out_plan,
                                        accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_plan, "out_plan");
    result = new accelplan_plan{choice_at(required(packing, "packing").value.plans, index)};
  });
}

accelplan_status accelplan_packing_to_json(const accelplan_packing *packing, char **out_json,
                                           accelplan_error **out_error) {
  return guarded(out_error, [&] {
    char *&text = output(out_json, "out_json");
    text = owned_string(packing_json(required(packing, "packing").value));
  });
}

void accelplan_packing_free(accelplan_packing *packing) { delete packing; }
