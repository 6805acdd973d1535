// Reads the tables of data/catalog. Every process that plans pays for this, so it makes one pass and builds no tree.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "catalog/catalog.hpp"

namespace accelplan {
namespace {

constexpr double kGigabyte = 1e9, kGigabit = 1e9 / 8, kTera = 1e12;

std::string_view take_until(std::string_view &text, char separator) {
  const size_t end = std::min(text.find(separator), text.size());
  const std::string_view piece = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return piece;
}

template <typename Number, typename... Base>
Number table_number(std::string_view cell, Base... base) {
  Number value{};
  const char *end = cell.data() + cell.size();
  const auto result = std::from_chars(cell.data(), end, value, base...);
  if (result.ec != std::errc() || result.ptr != end) {
    fail(Status::internal, "bad_catalog", "the built-in catalog has {} for a number", quote(cell));
  }
  return value;
}

// The cells of one line, taken from left to right. No cell holds a comma or a quote.
class TableRow {
 public:
  explicit TableRow(std::string_view line) : rest_(line) {}

  std::string_view text() { return take_until(rest_, ','); }
  std::optional<bool> flag() {
    const std::string_view cell = text();
    return cell.empty() ? std::nullopt : std::optional(cell == "yes");
  }
  std::optional<int32_t> count() {
    const std::string_view cell = text();
    return cell.empty() ? std::nullopt : std::optional(table_number<int32_t>(cell));
  }
  std::optional<double> real(double unit = 1) {
    const std::string_view cell = text();
    return cell.empty() ? std::nullopt : std::optional(table_number<double>(cell) * unit);
  }
  std::optional<int64_t> bytes(double unit) {
    const auto value = real(unit);
    return value ? std::optional<int64_t>(std::llround(*value)) : std::nullopt;
  }

 private:
  std::string_view rest_;
};

class Table {
 public:
  explicit Table(std::string_view path) : rest_(embedded_file(path).value_or("")) { take_until(rest_, '\n'); }

  size_t count_rows() const {
    size_t rows = 0;
    for (std::string_view text = rest_; !text.empty(); take_until(text, '\n')) ++rows;
    return rows;
  }
  bool has_more() const { return !rest_.empty(); }
  TableRow next() { return TableRow(take_until(rest_, '\n')); }

 private:
  std::string_view rest_;
};

void read_accelerator_row(TableRow row, Accelerator &card) {
  card.id = row.text();
  card.vendor = row.text();
  card.kind = row.text();
  card.architecture = row.text();
  card.target = row.text();
  card.compute_capability = compute_capability_of(card.target);
  for (std::string_view ids = row.text(); !ids.empty();) {
    card.pci_device_ids.push_back(table_number<int32_t>(take_until(ids, '|'), 16));
  }
  card.marketed_gb = row.real();
  card.driver_total_bytes = row.bytes(kMiB);
  card.old_driver_total_bytes = row.bytes(kMiB);
  card.usable_bytes = row.bytes(kMiB);
  if (!card.usable_bytes) estimate_usable_bytes(card);
  row.text();  // how the usable size was found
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
  card.note = row.text();
  card.source = row.text();
}

// Leaves the accelerator to the caller, and returns its id.
std::string_view read_instance_row(TableRow row, Instance &instance) {
  instance.provider = row.text();
  instance.id = row.text();
  const std::string_view accelerator_id = row.text();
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
  instance.usd_per_hour = row.real();
  instance.price_region = row.text();
  instance.price_date = row.text();
  instance.note = row.text();
  instance.source = row.text();
  return accelerator_id;
}

void read_mig_row(TableRow row, MigProfile &profile) {
  profile.name = row.text();
  profile.usable_bytes = row.bytes(kMiB);
  profile.compute_slices = row.count().value_or(0);
  profile.memory_slices = row.count().value_or(0);
  profile.max_instances = row.count().value_or(0);
  for (std::string_view starts = row.text(); !starts.empty();) {
    profile.placements |= 1U << table_number<uint32_t>(take_until(starts, '|'));
  }
}

CatalogContents read_built_in_tables() {
  CatalogContents contents;
  Table cards("catalog/accelerators.csv");
  contents.accelerators.resize(cards.count_rows());
  for (Accelerator &card : contents.accelerators) read_accelerator_row(cards.next(), card);

  const NameIndex ids(contents.accelerators, &Accelerator::id);
  const auto index_of = [&](std::string_view id) {
    std::optional<size_t> found;
    ids.visit(id, [&](size_t index) {
      if (contents.accelerators[index].id == id) found = index;
    });
    if (!found) fail(Status::internal, "bad_catalog", "the built-in catalog lacks the accelerator {}", quote(id));
    return *found;
  };

  Table instances("catalog/instances.csv");
  contents.instances.resize(instances.count_rows());
  for (Instance &instance : contents.instances) {
    instance.accelerator_index = index_of(read_instance_row(instances.next(), instance));
  }

  Table names("catalog/names.csv");
  contents.names.resize(names.count_rows());
  for (PlatformName &entry : contents.names) {
    TableRow row = names.next();
    entry.accelerator_index = index_of(row.text());
    entry.platform = row.text();
    entry.name = row.text();
    entry.is_ambiguous = row.flag().value_or(false);
  }

  for (Table profiles("catalog/mig.csv"); profiles.has_more();) {
    TableRow row = profiles.next();
    Accelerator &card = contents.accelerators[index_of(row.text())];
    read_mig_row(row, card.mig_profiles.emplace_back());
  }
  return contents;
}

}  // namespace

const std::shared_ptr<const Catalog> &Catalog::built_in() {
  static const auto kBuiltIn = std::make_shared<const Catalog>(read_built_in_tables());
  return kBuiltIn;
}

}  // namespace accelplan
