#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

// What a mesh knows of its hardware, in Paddle's terms. Types are free text, as there; kinds.hpp has the usual ones.
namespace accelplan {

struct DeviceRecord {
  int64_t id = 0, local_id = 0, machine_id = 0;
  std::string type;
  std::optional<double> single_precision_flops, double_precision_flops;
  std::optional<int64_t> memory_bytes;
  std::optional<double> clock_ghz;
  bool operator==(const DeviceRecord &) const = default;
};

// Directed. It belongs to its source's machine.
struct LinkRecord {
  int64_t source = 0, target = 0;
  std::string type;
  std::optional<int64_t> bytes_per_s, latency;
  bool operator==(const LinkRecord &) const = default;
};

struct MachineRecord {
  int64_t id = 0;
  std::string name;
  // Devices of two such machines are linked without a record for each pair, whose number would grow as a square.
  bool networked = false;
  std::optional<int64_t> network_bytes_per_s;
  std::vector<int64_t> devices;  // ascending; MeshRecords fills it in
  bool operator==(const MachineRecord &) const = default;
};

class MeshRecords {
 public:
  MeshRecords() = default;
  // A later record replaces an earlier one with the same ids. The machines kept are those that hold a device.
  MeshRecords(std::vector<DeviceRecord> devices, std::vector<LinkRecord> links, std::vector<MachineRecord> machines);

  // Each in order of id.
  std::span<const DeviceRecord> devices() const { return devices_; }
  std::span<const LinkRecord> links() const { return links_; }
  std::span<const MachineRecord> machines() const { return machines_; }
  std::span<const LinkRecord> links_from(int64_t source) const;

  const DeviceRecord *find_device(int64_t id) const;
  const MachineRecord *find_machine(int64_t id) const;

  struct LinkFacts {
    const char *type;
    std::optional<int64_t> bytes_per_s, latency;
  };
  // The recorded link, or else the network between two machines.
  std::optional<LinkFacts> find_link(int64_t source, int64_t target) const;

  // The records of these devices, and the links among them.
  MeshRecords among(std::vector<int64_t> ids) const;

  bool operator==(const MeshRecords &) const = default;

 private:
  std::vector<DeviceRecord> devices_;
  std::vector<LinkRecord> links_;
  std::vector<MachineRecord> machines_;
};

}  // namespace accelplan
