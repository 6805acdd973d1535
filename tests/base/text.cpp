#include "base/text.hpp"

#include "base/checked.hpp"
#include "base/suggest.hpp"
#include "base/units.hpp"
#include "refusal.hpp"

using namespace accelplan;

BOOST_AUTO_TEST_SUITE(text_and_numbers)

BOOST_AUTO_TEST_CASE(figures_read_as_people_write_them) {
  constexpr std::pair<double, const char *> kTimes[] = {
      {0, "0 ms"},    {0.00025, "0.25 ms"}, {0.0484, "48 ms"}, {0.9999, "1 s"},      {1.44, "1.4 s"},
      {9.99, "10 s"}, {100, "100 s"},       {1460, "24 min"},  {19800, "5.5 hours"}, {1.2614e8, "1,460 days"}};
  for (const auto &[seconds, text] : kTimes) BOOST_TEST(format_seconds(seconds) == text);
  BOOST_TEST(format_seconds(1.25, 3) == "1.25 s");
  BOOST_TEST(format_rounded(123456) == "123,000");
  constexpr std::pair<int64_t, const char *> kSizes[] = {
      {0, "0.00 GiB"},       {900, "900 B"},           {4096, "4 KiB"},
      {48 * kMiB, "48 MiB"}, {-kGiB / 2, "-0.50 GiB"}, {1275 * kGiB + 52 * kMiB, "1,275.05 GiB"}};
  for (const auto &[bytes, text] : kSizes) BOOST_TEST(format_gib(bytes) == text);
}

BOOST_AUTO_TEST_CASE(sizes_need_units) {
  BOOST_TEST(parse_size("80GiB").value() == 85'899'345'920);
  BOOST_TEST(parse_size("24 GB").value() == 24'000'000'000);
  BOOST_TEST(parse_size("0.5gib").value() == 536'870'912);
  for (const char *bad : {"80", "-1GiB", "1,5GiB", "GiB", "9999999999TiB"}) BOOST_TEST(!parse_size(bad), bad);
}

BOOST_AUTO_TEST_CASE(token_counts) {
  BOOST_TEST(parse_token_count("32k").value() == 32768);
  BOOST_TEST(parse_token_count("1M").value() == 1048576);
  BOOST_TEST(!parse_token_count("32.768"));
  BOOST_TEST(format_count(-1234567) == "-1,234,567");
}

BOOST_AUTO_TEST_CASE(every_line_ending) { BOOST_TEST(join(split_lines("a\r\nb\rc\n\nd"), "|") == "a|b|c||d"); }

BOOST_AUTO_TEST_CASE(quoted_text_stays_on_one_line) { BOOST_TEST(quote("a\n\x1b") == "\"a\\x0a\\x1b\""); }

BOOST_AUTO_TEST_CASE(suggestions) {
  const std::string_view names[] = {"p5.48xlarge", "p5e.48xlarge", "H100_SXM"};
  BOOST_TEST(did_you_mean("p5.48xlarg", names) == "; did you mean p5.48xlarge?");
  BOOST_TEST(did_you_mean("h100-smx", names) == "; did you mean H100_SXM?");
  BOOST_TEST(did_you_mean("toaster", names).empty());
}

BOOST_AUTO_TEST_CASE(overflow_is_an_error) {
  BOOST_TEST(checked_mul(2, 3, 4) == 24);
  check_refusal([] { checked_mul(1 << 30, 1 << 30, 8); }, "overflow");
  check_refusal([] { checked_add(INT64_MAX, 1); }, "overflow");
}

BOOST_AUTO_TEST_SUITE_END()
