#include <accelplan/accelplan.h>

#include <boost/test/unit_test.hpp>
#include <string>
#include <string_view>

namespace {

struct LaunchedPlan {
  LaunchedPlan() {
    accelplan_model_from_name("llama-3.1-70b", &model, nullptr);
    accelplan_topology_from_name(nullptr, "p5.48xlarge", &topology, nullptr);
    accelplan_options_create(&options, nullptr);
    BOOST_REQUIRE(accelplan_plan_create(model, topology, nullptr, &plan, nullptr) == ACCELPLAN_STATUS_OK);
  }
  LaunchedPlan(const LaunchedPlan &) = delete;
  LaunchedPlan &operator=(const LaunchedPlan &) = delete;
  ~LaunchedPlan() {
    accelplan_error_free(error);
    accelplan_plan_free(plan);
    accelplan_options_free(options);
    accelplan_topology_free(topology);
    accelplan_model_free(model);
  }

  std::string take_reason() {
    std::string reason = error != nullptr ? accelplan_error_reason(error) : "";
    accelplan_error_free(error);
    error = nullptr;
    return reason;
  }

  accelplan_model *model = nullptr;
  accelplan_topology *topology = nullptr;
  accelplan_options *options = nullptr;
  accelplan_plan *plan = nullptr;
  accelplan_error *error = nullptr;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(launches, LaunchedPlan)

BOOST_AUTO_TEST_CASE(a_plan_launches_as_its_saved_form_does) {
  char *json = nullptr;
  BOOST_REQUIRE(accelplan_plan_to_json(plan, &json, nullptr) == ACCELPLAN_STATUS_OK);
  const std::string saved = json;
  accelplan_string_free(json);
  accelplan_options_set(options, "model-path", "/models/mine", nullptr);
  const char *const arguments[] = {"--seed", "7"};
  for (const char *target : {"shell", "slurm", "kubernetes"}) {
    accelplan_launch *live = nullptr, *read = nullptr;
    accelplan_launch_create(plan, target, arguments, 2, options, &live, nullptr);
    accelplan_launch_from_buffer(saved.data(), std::ssize(saved), nullptr, target, arguments, 2, options, &read,
                                 nullptr);
    BOOST_REQUIRE(live != nullptr && read != nullptr);
    const std::string_view text = accelplan_launch_text(live);
    BOOST_CHECK(text == accelplan_launch_text(read));
    BOOST_CHECK(text.find("/models/mine") != text.npos && text.find("--seed") != text.npos);
    accelplan_launch_free(live);
    accelplan_launch_free(read);
  }
}

BOOST_AUTO_TEST_CASE(options_keep_to_their_own_calls) {
  accelplan_plan *other = nullptr;
  accelplan_recommendation *recommendation = nullptr;
  accelplan_launch *launch = nullptr;
  accelplan_options_set(options, "port", "81", nullptr);
  accelplan_plan_create(model, topology, options, &other, &error);
  BOOST_CHECK(take_reason() == "inapplicable_option");
  accelplan_recommendation_create(model, nullptr, options, &recommendation, &error);
  BOOST_CHECK(take_reason() == "inapplicable_option");
  accelplan_options_set(options, "tp", "2", nullptr);
  accelplan_launch_create(plan, "shell", nullptr, 0, options, &launch, &error);
  BOOST_CHECK(take_reason() == "inapplicable_option");
}

BOOST_AUTO_TEST_SUITE_END()
