#include <map>

#include "commands.hpp"

namespace cli {
namespace {

std::string gib_or(const Json &bytes, std::string_view unknown) {
  return bytes ? format_gib(bytes.integer()) : std::string(unknown);
}

std::string scaled_or_empty(const Json &figure, double unit, std::string_view suffix) {
  return figure ? format("{:g} {}", figure.real() / unit, suffix) : "";
}

// One labelled line of the parts that are known.
void print_fact(std::string_view label, const std::vector<std::string> &parts) {
  const std::string text = joined(parts);
  if (!text.empty()) print_wrapped(format("  {:<16} ", printable(label)), text);
}

void print_accelerator(const Json &card) {
  print("{}\n", styled(Style::bold, card["id"].shown()));
  print_fact("device", {card["vendor"].shown(""), card["kind"].shown(""), card["architecture"].shown(""),
                        card["target"].shown("")});
  print_fact("usable memory",
             {gib_or(card["usable_bytes"], "unknown") + (card["usable_is_estimate"].boolean() ? " (estimate)" : ""),
              card["shares_host_memory"].boolean() ? "shared with the host" : ""});
  print_fact("sold as", {scaled_or_empty(card["memory_gb"], 1, "GB")});
  print_fact("peak", {scaled_or_empty(card["memory_bytes_per_s"], 1e9, "GB/s"),
                      scaled_or_empty(card["fp16_flops"], 1e12, "TFLOPS in FP16"),
                      scaled_or_empty(card["fp8_flops"], 1e12, "in FP8")});
  print_fact("links", {card["link_type"].shown(""), scaled_or_empty(card["link_bytes_per_s"], 1e9, "GB/s each way")});
  std::vector<std::string> profiles;
  for (const Json &profile : card["mig_profiles"].items()) profiles.push_back(profile["name"].shown());
  print_fact("MIG", profiles);
  print_fact("note", {card["note"].shown("")});
  print_fact("source", {card["source"].shown("")});
  const auto platforms = card["names"].members();
  if (!platforms.empty()) print("\nNames\n");
  for (const auto &[platform, names] : platforms) print_fact(platform, names.shown_items());
}

void print_instance(const Json &instance) {
  print("{}\n", styled(Style::bold, instance["id"].shown()));
  const double fraction = instance["device_fraction"].real();
  print_fact("provider", {instance["provider"].shown("")});
  print_fact("devices", {format("{} x {}{}", instance["devices"].integer(),
                                fraction < 1 ? format("{:g} of ", fraction) : "", instance["accelerator"].shown()),
                         instance["devices"].integer() > 1 ? instance["fabric"].shown("") : ""});
  const auto count_of = [&](std::string_view key, std::string_view noun) {
    return instance[key] ? counted(instance[key].integer(), noun) : "";
  };
  print_fact("each device", {count_of("cores_per_device", "core"), count_of("workers_per_device", "worker")});
  print_fact("workers", {instance["workers"].shown("")});
  print_fact("host", {count_of("vcpus", "vCPU"), scaled_or_empty(instance["host_memory_bytes"], 1 << 30, "GiB")});
  print_fact("network",
             {scaled_or_empty(instance["network_bytes_per_s"], 1e9 / 8, "Gbit/s"),
              instance["rdma_bytes_per_s"] ? scaled_or_empty(instance["rdma_bytes_per_s"], 1e9 / 8, "Gbit/s RDMA")
              : instance["has_rdma"] && instance["has_rdma"].boolean() ? "RDMA"
                                                                       : ""});
  const auto print_price = [&](std::string_view label, const std::string &prefix) {
    const Json price = instance[prefix + "usd_per_hour"];
    print_fact(label, {price ? format("${:.2f} an hour", price.real()) : "unknown",
                       instance[prefix + "price_region"].shown(""), instance[prefix + "price_date"].shown(""),
                       instance[prefix + "price_source"].shown("")});
  };
  print_price("price", "");
  if (instance["spot_usd_per_hour"]) print_price("spot price", "spot_");
  print_fact("note", {instance["note"].shown("")});
  print_fact("source", {instance["source"].shown("")});
}

// A table for each provider, as a column for it would not fit 80 columns.
void print_instances(const Json &instances) {
  const auto dollars = [](const Json &price) { return price ? format("{:.2f}", price.real()) : "-"; };
  std::map<std::string, std::vector<std::vector<std::string>>> tables;
  for (const Json &instance : instances.items()) {
    const std::string provider = instance["provider"].shown("");
    auto &rows = tables[provider];
    if (rows.empty()) {
      rows.push_back(
          {provider.empty() ? "Instance type" : "Instance type on " + provider, "Devices", "$/hour", "Spot"});
    }
    const double share = static_cast<double>(instance["devices"].integer()) * instance["device_fraction"].real();
    const std::string count = share < 1 ? format("1/{:.3g}", 1 / share) : format("{:g}", share);
    rows.push_back({instance["id"].shown(), format("{} x {}", count, instance["accelerator"].shown()),
                    dollars(instance["usd_per_hour"]), dollars(instance["spot_usd_per_hour"])});
  }
  for (const auto &[provider, rows] : tables) {
    print("\n");
    print_table("llrr", rows);
  }
}

void print_catalog(const Json &catalog) {
  std::vector<std::vector<std::string>> rows = {{"Accelerator", "Vendor", "Sold as", "Usable", ""}};
  for (const Json &card : catalog["accelerators"].items()) {
    rows.push_back({card["id"].shown(), card["vendor"].shown("-"),
                    card["memory_gb"] ? scaled_or_empty(card["memory_gb"], 1, "GB") : "-",
                    gib_or(card["usable_bytes"], "-"), card["usable_is_estimate"].boolean() ? "estimate" : ""});
  }
  if (rows.size() == 1) return print("Nothing in the catalog matches.\n");
  print_table("llrrl", rows);
  print_instances(catalog["instances"]);
}

}  // namespace

int run_catalog(const Arguments &arguments) {
  const auto name = arguments.text("NAME"), platform = arguments.text("platform");
  const auto provider = arguments.text("provider"), accelerator = arguments.text("accelerator");
  const auto min_memory = arguments.text("min-memory");
  if (name && (provider || accelerator || min_memory)) fail_usage("filters apply to the list; leave out NAME");
  if (!name && platform) fail_usage("--platform needs a NAME to translate");

  const auto catalog = load_catalog(arguments);
  if (!name) {
    const auto kept = create(accelplan_catalog_free, accelplan_catalog_filter, catalog.get(), or_null(provider),
                             or_null(accelerator), or_null(min_memory));
    return answer(arguments, string_from(accelplan_catalog_to_json, kept.get()), print_catalog);
  }
  accelplan_catalog_entry kind = ACCELPLAN_CATALOG_ENTRY_ACCELERATOR;
  if (!platform) call(accelplan_catalog_entry_kind, catalog.get(), name->c_str(), &kind);
  if (kind == ACCELPLAN_CATALOG_ENTRY_INSTANCE) {
    return answer(arguments, string_from(accelplan_catalog_instance_to_json, catalog.get(), name->c_str()),
                  print_instance);
  }
  return answer(arguments,
                string_from(accelplan_catalog_accelerator_to_json, catalog.get(), name->c_str(), or_null(platform)),
                print_accelerator);
}

}  // namespace cli
