#include <accelplan/accelplan.h>

#include <boost/test/unit_test.hpp>
#include <string>
#include <string_view>

BOOST_AUTO_TEST_SUITE(checkpoint)

BOOST_AUTO_TEST_CASE(a_builder_takes_each_shard_as_a_buffer) {
  accelplan_model_builder *builder = nullptr;
  BOOST_REQUIRE(accelplan_model_builder_create(&builder, nullptr) == ACCELPLAN_STATUS_OK);
  const auto add = [&](const std::string &tensor, const char *label) {
    const std::string table = "{\"" + tensor + R"(": {"dtype": "F16", "shape": [3, 5], "data_offsets": [0, 30]}})";
    const std::string start = static_cast<char>(table.size()) + std::string(7, '\0') + table + "data";
    return accelplan_model_builder_add_safetensors(builder, start.data(), std::ssize(start), label, nullptr);
  };
  accelplan_model *model = nullptr;
  accelplan_error *error = nullptr;
  BOOST_TEST(add("a", "w-1-of-2.safetensors") == ACCELPLAN_STATUS_OK);
  BOOST_TEST(accelplan_model_builder_build(builder, &model, &error) == ACCELPLAN_STATUS_NOT_FOUND);
  BOOST_TEST(std::string_view(accelplan_error_message(error)).find("w-2-of-2") != std::string_view::npos);
  accelplan_error_free(error);

  BOOST_TEST(add("\"", "w-2-of-2.safetensors") == ACCELPLAN_STATUS_PARSE);
  BOOST_TEST(add("b", "w-2-of-2.safetensors") == ACCELPLAN_STATUS_OK);
  BOOST_TEST(accelplan_model_builder_add_name(builder, "gpt2", nullptr) == ACCELPLAN_STATUS_INVALID_ARGUMENT);
  BOOST_TEST(accelplan_model_builder_add_source(builder, "org/w", nullptr, nullptr) == ACCELPLAN_STATUS_OK);
  BOOST_REQUIRE(accelplan_model_builder_build(builder, &model, nullptr) == ACCELPLAN_STATUS_OK);
  accelplan_model_builder_free(builder);
  BOOST_TEST(accelplan_model_name(model) == "org/w");
  BOOST_TEST(accelplan_model_parameters(model) == 30);
  BOOST_TEST(accelplan_model_weight_bytes(model) == 60);
  BOOST_TEST(accelplan_model_kv_bytes_per_token(model) == -1);
  accelplan_model_free(model);
}

BOOST_AUTO_TEST_CASE(a_spec_is_looked_up_in_the_given_cache) {
  accelplan_model *model = nullptr;
  accelplan_error *error = nullptr;
  BOOST_TEST(accelplan_model_from_spec("org/w", "no-such-cache", &model, &error) == ACCELPLAN_STATUS_NOT_FOUND);
  BOOST_TEST(std::string_view(accelplan_error_message(error)).find("at no-such-cache") != std::string_view::npos);
  accelplan_error_free(error);
  BOOST_TEST(accelplan_model_from_spec("hf://org/w", nullptr, &model, nullptr) == ACCELPLAN_STATUS_UNSUPPORTED);
  BOOST_REQUIRE(accelplan_model_from_spec("7.5B", nullptr, &model, nullptr) == ACCELPLAN_STATUS_OK);
  BOOST_TEST(accelplan_model_parameters(model) == 7'500'000'000);
  accelplan_model_free(model);
}

BOOST_AUTO_TEST_SUITE_END()
