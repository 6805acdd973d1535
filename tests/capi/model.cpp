#include <accelplan/accelplan.h>

#include <boost/test/unit_test.hpp>
#include <string>
#include <string_view>

BOOST_AUTO_TEST_SUITE(model)

BOOST_AUTO_TEST_CASE(a_preset_gives_its_figures) {
  accelplan_model *model = nullptr;
  BOOST_REQUIRE(accelplan_model_from_name("mixtral-8x7b", &model, nullptr) == ACCELPLAN_STATUS_OK);
  BOOST_TEST(accelplan_model_name(model) == "mixtral-8x7b");
  BOOST_TEST(accelplan_model_parameters(model) == 46'702'792'704);
  BOOST_TEST(accelplan_model_active_parameters(model) == 12'879'925'248);
  BOOST_TEST(accelplan_model_weight_bytes(model) == 2 * 46'702'792'704);
  BOOST_TEST(accelplan_model_kv_bytes_per_token(model) == 131'072);
  BOOST_TEST(accelplan_model_max_context(model) == 32'768);
  accelplan_model_free(model);
  BOOST_TEST(accelplan_model_from_name("mixtral", &model, nullptr) == ACCELPLAN_STATUS_NOT_FOUND);
  BOOST_TEST(model == nullptr);
  BOOST_TEST(accelplan_model_from_buffer(nullptr, 4, nullptr, &model, nullptr) == ACCELPLAN_STATUS_INVALID_ARGUMENT);
}

BOOST_AUTO_TEST_CASE(a_builder_joins_a_config_to_its_architecture) {
  accelplan_model_builder *builder = nullptr;
  BOOST_REQUIRE(accelplan_model_builder_create(&builder, nullptr) == ACCELPLAN_STATUS_OK);
  const auto add = [&](auto function, std::string text) {
    return function(builder, text.data(), std::ssize(text), nullptr, nullptr);
  };
  accelplan_model *model = nullptr;
  BOOST_TEST(accelplan_model_builder_build(builder, &model, nullptr) == ACCELPLAN_STATUS_INVALID_ARGUMENT);
  BOOST_TEST(add(accelplan_model_builder_add_config, "{") == ACCELPLAN_STATUS_PARSE);
  BOOST_TEST(add(accelplan_model_builder_add_config, R"({"model_type": "mine"})") == ACCELPLAN_STATUS_OK);
  BOOST_TEST(add(accelplan_model_builder_add_config, "{}") == ACCELPLAN_STATUS_INVALID_ARGUMENT);
  BOOST_TEST(accelplan_model_builder_build(builder, &model, nullptr) == ACCELPLAN_STATUS_UNSUPPORTED);

  BOOST_TEST(add(accelplan_model_builder_add_architecture,
                 R"({"schema": "accelplan.architecture/1", "model_type": "mine", "extends": "llama"})") ==
             ACCELPLAN_STATUS_OK);
  BOOST_TEST(add(accelplan_model_builder_add_quant_config, R"({"quantization": {"quant_algo": "FP8"}})") ==
             ACCELPLAN_STATUS_OK);
  BOOST_REQUIRE(accelplan_model_builder_build(builder, &model, nullptr) == ACCELPLAN_STATUS_OK);
  accelplan_model_builder_free(builder);
  BOOST_TEST(accelplan_model_parameters(model) == 6'738'415'616);
  const int64_t projections = int64_t{32} * 4096 * (4 * 4096 + 3 * 11008);
  BOOST_TEST(accelplan_model_weight_bytes(model) == 2 * 6'738'415'616 - projections + int64_t{32} * 7 * 8);
  accelplan_model_free(model);
}

BOOST_AUTO_TEST_SUITE_END()
