#include "topology/read/resource_slices.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.hpp"
#include "base/units.hpp"
#include "topology/read/cards.hpp"
#include "topology/read/fields.hpp"
#include "topology/read/tenants.hpp"

namespace accelplan {
namespace {

struct DraDriver {
  std::string_view name, platform;
  int32_t pci_vendor;
};

constexpr DraDriver kDraDrivers[] = {{"gpu.nvidia.com", "nvml", kNvidiaVendor}, {"gpu.amd.com", "rocm", kAmdVendor}};
// It lists channels between machines, which are no hardware.
constexpr std::string_view kChannelDriver = "compute-domain.nvidia.com";

using PoolKey = std::pair<std::string_view, std::string_view>;  // a driver, and its name for the pool

bool is_resource_slice(Node item) { return item["spec"]["driver"] && item["spec"]["pool"]; }
PoolKey pool_of(Node slice) { return {slice["spec"]["driver"].text(), slice["spec"]["pool"]["name"].text_or("")}; }
int64_t generation_of(Node slice) { return slice["spec"]["pool"]["generation"].optional_integer().value_or(0); }

std::optional<int64_t> quantity_bytes(Node node) {
  constexpr std::pair<std::string_view, int64_t> kSuffixes[] = {
      {"", 1},     {"Ki", kKiB},     {"Mi", kMiB},         {"Gi", kGiB}, {"Ti", 1024 * kGiB},
      {"k", 1000}, {"M", 1'000'000}, {"G", 1'000'000'000},
  };
  if (!node) return std::nullopt;
  const std::string_view text = node.text(), digits = text.substr(0, text.find_first_not_of("0123456789."));
  for (const auto &[suffix, unit] : kSuffixes) {
    const auto bytes = text.substr(digits.size()) == suffix ? parse_memory(digits, unit) : std::nullopt;
    if (bytes) return *bytes > 0 ? bytes : std::nullopt;
  }
  node.fail_expected("an amount of memory, such as 80Gi");
}

// One entry of a slice's devices. In v1beta1 all but its name is under "basic".
class DraDevice {
 public:
  DraDevice(const DraDriver &driver, Node entry, std::vector<Tenant> claims)
      : driver_(&driver),
        name_(entry["name"].text()),
        body_(entry["basic"] ? entry["basic"] : entry),
        claims_(std::move(claims)) {}

  std::string_view node_name() const { return body_["nodeName"].text_or(""); }
  bool is_claimed() const { return !claims_.empty(); }
  // "gpu-2" comes before "gpu-10".
  auto order() const { return std::pair(name_.size(), name_); }

  // The first of these that it has, with or without a domain.
  std::string_view attribute(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      for (const Node member : body_["attributes"].object()) {
        if (member.key().substr(member.key().rfind('/') + 1) != name) continue;
        for (const std::string_view type : {"string", "int", "version"}) {
          if (member[type]) return member[type].text();
        }
      }
    }
    return {};
  }

  bool is_mig_slice() const { return attribute({"type"}).starts_with("mig"); }
  // Another way to use a card that is listed too: a part that could be made on demand, or the card for a VM.
  bool is_alternative() const {
    const std::string_view mode = attribute({"computePartition"});
    return attribute({"type"}) == "vfio" || (is_mig_slice() && attribute({"uuid"}).empty()) ||
           (!mode.empty() && mode != "spx");
  }

  std::optional<int64_t> memory() const {
    const Node memory = body_["capacity"]["memory"];
    return quantity_bytes(memory.is(NodeKind::object) ? memory["value"] : memory);
  }

  std::string_view barring_taint() const {
    for (const Node taint : body_["taints"].list()) {
      if (taint["effect"].text_or("") == "NoSchedule" || taint["effect"].text_or("") == "NoExecute")
        return taint["key"].text();
    }
    return {};
  }

  // Of a MIG slice, the card that holds it.
  DeviceView card(const Catalog &catalog) const {
    DeviceView card{.type = DeviceType::gpu,
                    .product = std::string(attribute({"productName"})),
                    .numa = parse_index(attribute({"numaNode"})),
                    .uuid = std::string(attribute({"parentUUID", "uuid"})),
                    .bus_id = parse_bus_id(attribute({"pciBusID", "pcieBusID", "pciAddr", "parentPciAddr"}))};
    const std::string_view capability = attribute({"cudaComputeCapability"});  // "8.0.0"
    card.target = capability.substr(0, capability.rfind('.'));
    if (!is_mig_slice()) {
      card.memory_bytes = memory();
      card.allocated = is_claimed();
      card.tenancy.tenants = claims_;
      if (!barring_taint().empty()) card.fault = "the taint " + quote(barring_taint());
    }
    identify_card(catalog, card, driver_->platform,
                  {driver_->pci_vendor, parse_hex(attribute({"deviceID"})).value_or(0)});
    return card;
  }

  SliceView slice() const {
    const bool is_free = !is_claimed() && barring_taint().empty();
    return {std::string(attribute({"profile"})), std::string(attribute({"uuid"})), memory(),
            is_free ? std::nullopt : memory()};
  }

 private:
  const DraDriver *driver_;
  std::string_view name_;
  Node body_;
  std::vector<Tenant> claims_;
};

class SliceReader {
 public:
  SliceReader(const Catalog &catalog, std::span<const Node> items, View &view) : catalog_(catalog), view_(view) {
    const ClaimTenants tenants(items);
    for (const Node item : items) {
      for (const Node result : item["status"]["allocation"]["devices"]["results"].list()) {
        if (result["adminAccess"].boolean_or(false)) continue;
        claims_[{{result["driver"].text(), result["pool"].text()}, result["device"].text()}].push_back(
            tenants.of(item));
      }
      if (is_resource_slice(item))
        generations_[pool_of(item)] = std::max(generations_[pool_of(item)], generation_of(item));
    }
    for (const Node item : items) {
      // A driver replaces a pool's slices one at a time.
      if (is_resource_slice(item) && generation_of(item) >= generations_[pool_of(item)]) add_slice(item);
    }
  }

  std::map<std::string_view, std::vector<DeviceView>> finish() {
    std::map<std::string_view, std::vector<DeviceView>> cards;
    for (auto &[node, devices] : by_node_) cards[node] = cards_of(devices);
    for (const std::string &warning : warnings_) view_.warnings.push_back(format("{}: {}", view_.source, warning));
    return cards;
  }

 private:
  void add_slice(Node slice) {
    const PoolKey pool = pool_of(slice);
    const auto *driver = std::ranges::find(kDraDrivers, pool.first, &DraDriver::name);
    for (const Node entry : slice["spec"]["devices"].list()) {
      if (driver == std::end(kDraDrivers)) {
        if (pool.first != kChannelDriver)
          warnings_.insert(format("the devices of the driver {} are not read", quote(pool.first)));
        return;
      }
      const DraDevice device(*driver, entry, claims_[{pool, entry["name"].text()}]);
      const std::string_view node = slice["spec"]["nodeName"].text_or(device.node_name());
      if (node.empty()) {
        warnings_.insert(format("the devices of the pool {} name no node, and are left out", quote(pool.second)));
        continue;
      }
      by_node_[node].push_back(device);
      check_device_count(std::ssize(by_node_[node]), entry.location());
    }
  }

  std::vector<DeviceView> cards_of(std::vector<DraDevice> &devices) {
    std::ranges::stable_sort(devices, {}, [](const DraDevice &device) {
      return std::tuple(device.is_alternative(), device.is_mig_slice(), device.order());
    });
    std::vector<DeviceView> cards;
    for (const DraDevice &device : devices) {
      DeviceView card = device.card(catalog_);
      auto same = std::ranges::find_if(cards, [&](const DeviceView &known) {
        return card.uuid.empty() ? card.bus_id && known.bus_id == card.bus_id : known.uuid == card.uuid;
      });
      if (device.is_alternative()) {
        if (same == cards.end()) warnings_.insert("devices that are only for VMs, or are made on demand, are left out");
        if (same != cards.end()) same->allocated |= device.is_claimed();
      } else if (device.is_mig_slice()) {
        if (same == cards.end()) same = cards.insert(same, std::move(card));
        same->slices.push_back(device.slice());
      } else {
        if (device.attribute({"type"}) == "amdgpu-partition") {
          warnings_.insert("each partition of a card counts as a device, at the whole card's speed");
        }
        cards.push_back(std::move(card));
      }
    }
    order_devices(cards);
    return cards;
  }

  const Catalog &catalog_;
  View &view_;
  std::map<std::pair<PoolKey, std::string_view>, std::vector<Tenant>> claims_;  // by device
  std::map<PoolKey, int64_t> generations_;
  std::map<std::string_view, std::vector<DraDevice>> by_node_;
  std::set<std::string> warnings_;
};

}  // namespace

bool is_dra_object(Node item) { return is_resource_slice(item) || item["spec"]["devices"]; }

std::map<std::string_view, std::vector<DeviceView>> read_resource_slices(const Catalog &catalog,
                                                                         std::span<const Node> items, View &view) {
  return SliceReader(catalog, items, view).finish();
}

}  // namespace accelplan
