#include "base/file.hpp"

#include <unistd.h>

#include <filesystem>

#include "refusal.hpp"

using namespace accelplan;

BOOST_AUTO_TEST_SUITE(files)

BOOST_AUTO_TEST_CASE(a_write_goes_through_a_link_and_leaves_no_draft) {
  const auto folder = std::filesystem::temp_directory_path() / format("accelplan-{}", getpid());
  std::filesystem::create_directory(folder);
  write_file(folder / "real", "old");
  std::filesystem::create_symlink("real", folder / "link");
  write_file(folder / "link", "new");
  BOOST_TEST(read_file(folder / "real") == "new");
  BOOST_TEST(std::filesystem::remove_all(folder) == 3U);
}

BOOST_AUTO_TEST_CASE(unreadable_files_are_named) {
  check_refusal([] { read_file("/no/such/file"); }, "no_such_file", "/no/such/file");
  check_refusal([] { read_file("/"); }, "io", "directory");
  check_refusal([] { read_file("/dev/zero"); }, "too_large", "256 MiB");
}

BOOST_AUTO_TEST_SUITE_END()
