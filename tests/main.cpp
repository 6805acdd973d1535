#define BOOST_TEST_MODULE accelplan
#include <boost/test/unit_test.hpp>

#include "samples.hpp"

std::string sample_path(std::string_view name) { return ACCELPLAN_SAMPLES "/" + std::string(name); }
