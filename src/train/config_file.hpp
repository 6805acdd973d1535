#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.hpp"

namespace accelplan {

// A config of two levels, laid out for people to edit. Keys and values are ours, and need no escaping.
class ConfigFile {
 public:
  // `section` is empty at the top level. The keys of one section are set one after another.
  template <typename Value>
  void set(std::string_view section, std::string_view key, const Value &value) {
    entries_.push_back({section, std::string(key), format("{}", value)});
  }

  std::string json() const;
  std::string yaml() const;

 private:
  struct Entry {
    std::string_view section;
    std::string key, value;
  };
  std::vector<Entry> entries_;
};

}  // namespace accelplan
