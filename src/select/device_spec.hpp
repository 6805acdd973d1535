#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Lightning's grammar for "which devices", and the forms that it refuses though their meaning is plain.
namespace accelplan {

struct DeviceSpec {
  enum class Form : uint8_t { none, all, count, list };
  struct Uuid {
    size_t position;  // in `ids`, where it holds a place until the devices are known
    std::string prefix;
  };

  static DeviceSpec from_text(std::string_view text);
  // 0 is none, -1 is all.
  static DeviceSpec from_count(int64_t count);
  static DeviceSpec from_ids(std::span<const int64_t> ids);

  Form form = Form::all;
  int64_t count = 0;
  bool is_bare_number = false;  // typed as text, where a count looks like an index
  std::vector<int64_t> ids;
  std::vector<Uuid> uuids;
};

// What there is to choose from. Each kind numbers its devices from 0, and is -1 when it is not to be considered.
struct DeviceSupply {
  int64_t gpus = -1;
  int64_t mps = -1;
  bool torchelastic = false;
};

// The logical ids that a spec with no UUIDs left in it asks for, in its order.
std::vector<int64_t> resolve_spec(DeviceSpec spec, const DeviceSupply &supply);

// Empty unless the spec is a count that people often write when they mean an index.
std::string count_or_index_warning(const DeviceSpec &spec, int64_t available);

}  // namespace accelplan
