#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "samples.hpp"
#include "targets.hpp"

// inputs/TARGET/ holds each input that once found a fault, and seeds that no sample file provides.
BOOST_AUTO_TEST_CASE(kept_inputs_find_no_fault) {
  int replayed = 0;
  for (const auto &entry : std::filesystem::recursive_directory_iterator(sample_path("../fuzz/inputs"))) {
    if (!entry.is_regular_file()) continue;
    std::ifstream file(entry.path(), std::ios::binary);
    const std::string input(std::istreambuf_iterator<char>(file), {});
    BOOST_TEST_CHECKPOINT(entry.path());
    fuzz::run_target(entry.path().parent_path().filename().string(), input);
    ++replayed;
  }
  BOOST_TEST(replayed > 0);
}
