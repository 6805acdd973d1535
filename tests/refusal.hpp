#pragma once

#include <boost/test/unit_test.hpp>
#include <string_view>

#include "base/error.hpp"

// The error that `body` throws, checked for its reason and for words in its message.
template <typename Body>
accelplan::Error check_refusal(const Body &body, std::string_view reason, std::string_view words = {}) {
  try {
    body();
  } catch (const accelplan::Error &error) {
    BOOST_TEST(error.reason() == reason, "reason " << error.reason() << " of: " << error.what());
    BOOST_TEST(std::string_view(error.what()).find(words) != std::string_view::npos,
               "\"" << words << "\" in: " << error.what());
    return error;
  }
  BOOST_FAIL("no error, where " << reason << " was expected");
  return {accelplan::Status::ok, "", ""};
}
