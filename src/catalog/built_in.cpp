// Loads the tables of data/catalog. Every process that plans pays for this, so their text is parsed at build time.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/lasting.hpp"
#include "base/units.hpp"
#include "catalog/catalog.hpp"

namespace accelplan {
namespace {

struct Cell {
  uint32_t offset, size;  // in kCellText
  double value;           // negative unless the cell is a number
};

#include "catalog/tables.inc"

constexpr double kGigabyte = 1e9, kGigabit = 1e9 / 8, kTera = 1e12;

// The cells of one row, taken from left to right.
class TableRow {
 public:
  explicit TableRow(const uint16_t *cells) : next_(cells) {}

  std::string_view text() {
    const Cell &cell = kCells[*next_++];
    return {kCellText + cell.offset, cell.size};
  }
  uint32_t accelerator_index() {
    if (*next_ >= std::size(kAcceleratorsTable)) fail_cell(text(), "an accelerator");
    return *next_++;
  }
  std::optional<bool> flag() {
    const std::string_view cell = text();
    return cell.empty() ? std::nullopt : std::optional(cell == "yes");
  }
  std::optional<double> real(double unit = 1) {
    const double value = kCells[*next_].value;
    const std::string_view cell = text();
    if (cell.empty()) return std::nullopt;
    if (value < 0) fail_cell(cell, "a number");
    return value * unit;
  }
  std::optional<int32_t> count() {
    const auto value = real();
    return value ? std::optional(static_cast<int32_t>(*value)) : std::nullopt;
  }
  std::optional<int64_t> bytes(double unit) {
    const auto value = real(unit);
    return value ? std::optional<int64_t>(std::llround(*value)) : std::nullopt;
  }
  // Numbers with "|" between them.
  template <typename Visit>
  void each_number(int base, const Visit &visit) {
    const std::string_view cell = text();
    for (const char *at = cell.data(), *end = at + cell.size(); at < end; ++at) {
      int32_t value = 0;
      const auto result = std::from_chars(at, end, value, base);
      if (result.ec != std::errc()) fail_cell(cell, "a list of numbers");
      visit(value);
      at = result.ptr;
    }
  }

 private:
  [[noreturn]] static void fail_cell(std::string_view cell, std::string_view expected) {
    fail(Status::internal, "bad_catalog", "the built-in catalog has {} for {}", quote(cell), expected);
  }

  const uint16_t *next_;
};

void read_accelerator_row(TableRow row, Accelerator &card) {
  card.id = row.text();
  card.vendor = row.text();
  card.kind = row.text();
  card.architecture = row.text();
  card.target = row.text();
  card.compute_capability = compute_capability_of(card.target);
  row.each_number(16, [&](int32_t id) { card.pci_device_ids.push_back(id); });
  card.marketed_gb = row.real();
  card.driver_total_bytes = row.bytes(kMiB);
  card.old_driver_total_bytes = row.bytes(kMiB);
  card.usable_bytes = row.bytes(kMiB);
  if (!card.usable_bytes) estimate_usable_bytes(card);
  if (row.text() == "estimate") card.usable_is_estimate = true;  // how the usable size was found
  card.shares_host_memory = row.flag().value_or(false);
  card.memory_bytes_per_s = row.real(kGigabyte);
  card.fp16_flops = row.real(kTera);
  card.fp8_flops = row.real(kTera);
  card.has_bf16 = row.flag();
  if (const std::string_view fp8 = row.text(); !fp8.empty()) {
    card.has_fp8 = fp8 != "no";
    if (fp8 != "no" && fp8 != "yes") card.fp8_variant = fp8;
  }
  card.link_type = row.text();
  card.link_count = row.count();
  card.link_bytes_per_s = row.bytes(kGigabyte);
  card.quoted_link_bytes_per_s = row.bytes(kGigabyte);
  card.pcie_generation = row.count();
  card.cores = row.count();
  card.workers = row.count();
  card.devices_per_package = row.count();
  card.smaller_namesake_gb = row.real();
  card.note = row.text();
  card.source = row.text();
}

void read_instance_row(TableRow row, Instance &instance) {
  instance.provider = row.text();
  instance.id = row.text();
  instance.accelerator_index = row.accelerator_index();
  instance.devices = row.count().value_or(1);
  instance.device_fraction = row.real().value_or(1);
  instance.slice_usable_bytes = row.bytes(kMiB);
  instance.cores_per_device = row.count();
  instance.workers_per_device = row.count();
  instance.vcpus = row.count();
  instance.host_memory_bytes = row.bytes(kGiB);
  instance.fabric = row.text();
  instance.fabric_basis = row.text();
  instance.p2p_peers = row.count();
  instance.p2p_bytes_per_s = row.bytes(kGigabyte);
  instance.network_bytes_per_s = row.bytes(kGigabit);
  instance.sustained_network_bytes_per_s = row.bytes(kGigabit);
  instance.has_rdma = row.flag();
  instance.rdma_bytes_per_s = row.bytes(kGigabit);
  instance.efa_interfaces = row.count();
  instance.usd_per_hour = row.real();
  instance.price_region = row.text();
  instance.price_date = row.text();
  instance.price_source = row.text();
  instance.spot_usd_per_hour = row.real();
  instance.spot_price_region = row.text();
  instance.spot_price_date = row.text();
  instance.spot_price_source = row.text();
  instance.note = row.text();
  instance.source = row.text();
}

void read_mig_row(TableRow row, MigProfile &profile) {
  profile.name = row.text();
  profile.usable_bytes = row.bytes(kMiB);
  profile.usable_is_estimate = row.flag().value_or(false);
  profile.compute_slices = row.count().value_or(0);
  profile.memory_slices = row.count().value_or(0);
  profile.max_instances = row.count().value_or(0);
  row.each_number(10, [&](int32_t start) { profile.placements |= 1U << start; });
}

CatalogContents read_built_in_tables() {
  CatalogContents contents;
  contents.accelerators.reserve(std::size(kAcceleratorsTable));
  for (const auto &row : kAcceleratorsTable) read_accelerator_row(TableRow(row), contents.accelerators.emplace_back());

  contents.instances.reserve(std::size(kInstancesTable));
  for (const auto &row : kInstancesTable) read_instance_row(TableRow(row), contents.instances.emplace_back());

  contents.names.reserve(std::size(kNamesTable));
  for (const auto &cells : kNamesTable) {
    TableRow row(cells);
    PlatformName &entry = contents.names.emplace_back();
    entry.accelerator_index = row.accelerator_index();
    entry.platform = row.text();
    entry.name = row.text();
    entry.is_ambiguous = row.flag().value_or(false);
  }

  constexpr size_t kUsualProfileCount = 7;
  for (const auto &cells : kMigTable) {
    TableRow row(cells);
    auto &profiles = contents.accelerators[row.accelerator_index()].mig_profiles;
    profiles.reserve(kUsualProfileCount);
    read_mig_row(row, profiles.emplace_back());
  }
  return contents;
}

std::shared_ptr<const Catalog> read_built_in_catalog() {
  return std::make_shared<const Catalog>(read_built_in_tables());
}

}  // namespace

const std::shared_ptr<const Catalog> &Catalog::built_in() { return lasting<read_built_in_catalog>(); }

}  // namespace accelplan
