// Reads a user's catalog file into a builder.
#include <algorithm>
#include <charconv>
#include <set>

#include "base/document.hpp"
#include "base/limits.hpp"
#include "base/suggest.hpp"
#include "base/units.hpp"
#include "catalog/builder.hpp"
#include "catalog/fields.hpp"

namespace accelplan {
namespace {

constexpr int64_t kLargestFigure = int64_t{1} << 50;
// Each of these takes a search for a near spelling.
constexpr size_t kMostIgnoredKeys = 1000, kMostWordWarnings = 100;

Document parse_overlay(std::string_view bytes, std::string_view file) {
  // A JSON object starts with a quoted key, or a comment; YAML's flow style need not.
  std::string converted;
  const std::string_view text = trim(decode_text(bytes, file, converted));
  const std::string name = to_lower(file);
  const bool looks_like_json = text.starts_with('{') && trim(text.substr(1)).starts_with('"');
  const bool is_json =
      name.ends_with(".json") || (looks_like_json && !name.ends_with(".yaml") && !name.ends_with(".yml"));
  return is_json ? Document::from_json(bytes, file) : Document::from_yaml(bytes, file);
}

// Runs a builder's call, and places its refusal at the node.
template <typename Body>
decltype(auto) at_node(Node node, const Body &body) {
  try {
    return body();
  } catch (const Error &error) {
    if (!error.file().empty()) throw;
    throw Error(Status::parse, error.reason(), error.detail(), node.location());
  }
}

// The value under our key or under nebulous's.
Node either_key(Node entry, std::string_view ours, std::string_view theirs) {
  if (entry[ours] && entry[theirs]) {
    fail_at(entry.location(), Status::parse, "duplicate_key", R"(give "{}" or "{}", not both)", ours, theirs);
  }
  return entry[ours].is(NodeKind::missing) || entry[theirs] ? entry[theirs] : entry[ours];
}

std::optional<double> read_marketed_gb(Node node) {
  if (!node) return std::nullopt;
  std::string_view text = trim(node.text());
  for (const std::string_view unit : {"gib", "gb", "gi", "g"}) {
    if (to_lower(text).ends_with(unit)) text = trim(text.substr(0, text.size() - unit.size()));
  }
  const auto value = parse_real(text);
  if (!value) node.fail_expected("a number of GB, such as 80");
  return value;
}

int32_t read_count(Node node, int64_t least = 1) {
  return static_cast<int32_t>(node.integer(least, limits::kDevicesPerMachine));
}

MigProfile read_mig_profile(Node node) {
  node.allow_keys(
      {"name", "usable_bytes", "usable_is_estimate", "compute_slices", "memory_slices", "max_instances", "placements"});
  MigProfile profile{.name = std::string(node["name"].text()),
                     .usable_bytes = node["usable_bytes"].optional_integer(kMiB, kLargestFigure),
                     .usable_is_estimate = node["usable_is_estimate"].boolean_or(false),
                     .compute_slices = read_count(node["compute_slices"]),
                     .memory_slices = read_count(node["memory_slices"]),
                     .max_instances = read_count(node["max_instances"])};
  for (const Node start : node["placements"].list()) profile.placements |= 1U << start.integer(0, 31);
  return profile;
}

// They replace those of the same release.
void read_measured_starts(Node list, std::vector<MeasuredStart> &starts) {
  constexpr int64_t kMostStarts = 1024, kLargestExtra = int64_t{1} << 44;
  if (list.list().size() + std::ssize(starts) > kMostStarts)
    list.fail_expected(format("at most {} starts", kMostStarts));
  for (const Node node : list) {
    std::erase_if(starts, [&](const MeasuredStart &old) {
      return old.engine == node["engine"].text() && old.version == node["version"].text();
    });
  }
  for (const Node node : list) {
    node.allow_keys({"engine", "version", "tp", "parameters", "weight_bytes", "extra_weight_bytes", "extra_bytes"});
    starts.push_back({std::string(node["engine"].text()), std::string(node["version"].text()), node["tp"].integer(1),
                      node["parameters"].integer(0), node["weight_bytes"].integer(0, kLargestFigure),
                      node["extra_weight_bytes"].integer(-kLargestExtra, kLargestExtra),
                      node["extra_bytes"].integer(-kLargestExtra, kLargestExtra)});
  }
}

int32_t read_pci_id(Node node) {
  std::string_view text = trim(node.text());
  if (text.starts_with("0x")) text.remove_prefix(2);
  uint16_t id = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), id, 16);
  if (result.ec != std::errc() || result.ptr != text.data() + text.size())
    node.fail_expected("four hexadecimal digits");
  return id;
}

// Other code switches on these words, so they take the built-in catalog's spelling. False for a word that it lacks.
template <typename Item>
bool respell(std::string &word, std::span<const Item> items, std::string Item::*field) {
  const auto same = std::ranges::find_if(items, [&](const Item &item) { return equal_loosely(item.*field, word); });
  if (same != items.end()) word = (*same).*field;
  return same != items.end();
}

void settle_target(Accelerator &card, Node target) {
  // JSON's 9.0 reads as 9.
  if (target.is(NodeKind::number) && !contains(card.target, ".")) card.target += ".0";
  constexpr int32_t kAboveAnyCapability = 300;
  card.compute_capability = compute_capability_of(card.target);
  if (!card.target.starts_with("gfx") && card.compute_capability.value_or(kAboveAnyCapability) >= kAboveAnyCapability) {
    target.fail_expected("a compute capability such as 9.0, or a name such as gfx942");
  }
  if (card.vendor.empty()) card.vendor = card.compute_capability ? "NVIDIA" : "AMD";
}

struct PriceKind {
  std::string_view plural;
  Instance &(CatalogBuilder::*add)(std::string_view instance, double usd_per_hour);
};
constexpr PriceKind kOnDemand{"prices", &CatalogBuilder::add_price},
    kSpot{"spot prices", &CatalogBuilder::add_spot_price};

class OverlayReader {
 public:
  explicit OverlayReader(CatalogBuilder &builder) : builder_(builder) {}

  void read(Node root) {
    if (!root.is(NodeKind::object)) root.fail_expected("an object with accelerators, instances, prices or platforms");
    const bool is_calibration = root["schema"].text_or("").starts_with("accelplan.calibrate/");
    is_saved_form_ = root["schema"] && !is_calibration;
    if (root["schema"]) check_schema(root, is_calibration ? "calibrate" : "catalog", 1);
    Node accelerators = root["accelerators"];
    const bool is_platform = !root["accelerator_map"].is(NodeKind::missing);
    is_nebulous_ = accelerators.is(NodeKind::object) || is_platform;

    std::vector<std::string_view> keys = {"schema", "accelerators", "instances", "prices", "spot_prices", "platforms"};
    if (is_platform || root["name"]) keys.insert(keys.end(), {"name", "accelerator_map"});
    if (is_calibration) keys.emplace_back("warnings");
    check_keys(root, keys);
    if (accelerators.is(NodeKind::object)) {
      check_keys(accelerators, {"supported"});
      accelerators = accelerators["supported"];
      if (accelerators.is(NodeKind::missing)) accelerators.fail_expected("a list");
    }
    for (const Node entry : accelerators.list()) read_accelerator(entry);
    for (const Node entry : root["instances"].list()) read_instance(entry);
    for (const Node price : root["prices"].object()) read_price(kOnDemand, price.key(), price);
    for (const Node price : root["spot_prices"].object()) read_price(kSpot, price.key(), price);
    if (is_platform || root["name"]) read_platform(root);
    for (const Node platform : root["platforms"].list()) {
      platform.allow_keys({"name", "accelerator_map"});
      read_platform(platform);
    }
    builder_.add_names(names_);
  }

 private:
  // nebulous passes over keys that it does not know, so its files may have them. One near ours is a slip.
  void check_keys(Node object, const std::vector<std::string_view> &keys) {
    for (const Node member : object.object()) {
      if (std::ranges::count(keys, member.key()) > 0) continue;
      if (ignored_keys_.contains(member.key())) continue;
      if (ignored_keys_.size() == kMostIgnoredKeys) {
        fail_at(member.location(), Status::parse, "too_large", "the file has over {} unknown keys", kMostIgnoredKeys);
      }
      const std::string hint = did_you_mean(member.key(), keys);
      const Error error(Status::parse, "unknown_key", format("unknown key {}{}", quote(member.key()), hint),
                        member.location());
      if (!is_nebulous_ || !hint.empty()) throw Error(error);
      ignored_keys_.insert(member.key());
      builder_.add_warning(format("{} is ignored", error.what()));
    }
  }

  static void check_first(std::set<std::string> &seen, std::string key, Node id) {
    if (!seen.insert(std::move(key)).second) {
      fail_at(id.location(), Status::parse, "duplicate", "{} is listed twice", quote(id.text()));
    }
  }

  // Reads each field that the entry gives, and refuses keys that are neither fields nor in `keys`.
  template <typename VisitFields>
  void read_fields(Node entry, std::vector<std::string_view> keys, const VisitFields &visit_fields) {
    visit_fields([&](std::string_view key, auto &field) {
      keys.push_back(key);
      if (const Node node = entry[key]) read_value(node, field);
    });
    check_keys(entry, keys);
  }

  static void read_value(Node node, std::string &field) { field = trim(node.text()); }
  void read_value(Node node, std::string_view &field) { field = builder_.keep(node.text()); }
  static void read_value(Node node, bool &field) { field = node.boolean(); }
  static void read_value(Node node, std::optional<bool> &field) { field = node.boolean(); }
  static void read_value(Node node, std::optional<int32_t> &field) { field = read_count(node); }
  static void read_value(Node node, std::optional<double> &field) {
    field = node.real();
    if (*field < 1e6) node.fail_expected("a rate in units a second, such as 3.35e12");
  }
  static void read_value(Node node, std::optional<int64_t> &field) {
    const std::string_view text = trim(node.text());
    field = parse_real(text) ? node.integer() : parse_size(text);
    if (!field || *field < kMiB || *field > kLargestFigure) node.fail_expected("bytes, or a size such as 79.19GiB");
  }

  // A new word may be right, but no rule applies to it.
  void settle_word(Node given, Accelerator &card, std::string Accelerator::*field) {
    const auto built_in = Catalog::built_in()->accelerators();
    if (!given || respell(card.*field, built_in, field) || ++word_warnings_ > kMostWordWarnings) return;
    std::set<std::string_view> words;
    for (const Accelerator &other : built_in) words.insert(other.*field);
    const std::string detail = format("no built-in card has the {} {}{}", given.key(), quote(card.*field),
                                      did_you_mean(card.*field, std::vector(words.begin(), words.end())));
    builder_.add_warning(Error(Status::parse, "bad_value", detail, given.location()).what());
  }

  // A part of a card's memory cannot be more than the whole.
  void check_size(Node given, std::optional<int64_t> bytes, const Accelerator &card) {
    if (!given || !bytes) return;
    constexpr double kLabelSlack = 1.1;  // marketed sizes are rounded
    std::string whole;
    if (card.marketed_gb && static_cast<double>(*bytes) > *card.marketed_gb * kGiB * kLabelSlack) {
      whole = format("{} GB of memory", *card.marketed_gb);
    } else if (card.driver_total_bytes && *bytes > *card.driver_total_bytes) {
      whole = format("driver_total_bytes, {}", *card.driver_total_bytes);
    }
    if (whole.empty()) return;
    const std::string detail = format("{} is {}, more than {}'s {}", given.key(), given.text(), card.id, whole);
    builder_.add_warning(Error(Status::parse, "bad_value", detail, given.location()).what());
  }

  void read_accelerator(Node entry) {
    if (!entry.is(NodeKind::object)) entry.fail_expected("an object with a name and memory");
    const Node id = either_key(entry, "id", "name"), memory = either_key(entry, "memory_gb", "memory");
    check_first(accelerators_seen_, loose_key(trim(id.text())), id);
    const Accelerator *known = builder_.find_accelerator(id.text());
    const bool had_size = known != nullptr && known->usable_bytes;
    const auto marketed_gb = read_marketed_gb(memory);
    Accelerator &card = at_node(memory ? memory : id,
                                [&]() -> Accelerator & { return builder_.add_accelerator(id.text(), marketed_gb); });

    const auto old_total = card.driver_total_bytes;
    if (entry["usable_bytes"]) card.usable_is_estimate = false;
    read_fields(entry, {"id", "name", "memory_gb", "memory", "pci_device_ids", "mig_profiles", "starts", "names"},
                [&](const auto &visit) { visit_accelerator_fields(card, visit); });
    settle_word(entry["vendor"], card, &Accelerator::vendor);
    settle_word(entry["kind"], card, &Accelerator::kind);
    settle_word(entry["link_type"], card, &Accelerator::link_type);
    if (entry["target"]) settle_target(card, entry["target"]);
    if (!is_saved_form_ && (card.kind == "GPU" || card.vendor == "NVIDIA" || card.vendor == "AMD")) {
      card.cores = card.cores.value_or(1);
      card.workers = card.workers.value_or(1);
    }
    if (!entry["usable_bytes"] && (!had_size || card.driver_total_bytes != old_total)) {
      estimate_usable_bytes(card);
    }
    if (!card.usable_bytes && known == nullptr && !is_saved_form_) memory.fail_expected("a number of GB, such as 80");
    check_size(entry["driver_total_bytes"], card.driver_total_bytes, card);
    check_size(entry["usable_bytes"], card.usable_bytes, card);

    if (entry["pci_device_ids"]) card.pci_device_ids.clear();
    for (const Node pci_id : entry["pci_device_ids"].list()) card.pci_device_ids.push_back(read_pci_id(pci_id));
    if (entry["mig_profiles"]) card.mig_profiles.clear();
    for (const Node profile : entry["mig_profiles"].list()) {
      card.mig_profiles.push_back(read_mig_profile(profile));
      check_size(profile["usable_bytes"], card.mig_profiles.back().usable_bytes, card);
    }
    read_measured_starts(entry["starts"], card.starts);
    for (const Node names : entry["names"].object()) note_names(names.key(), id.text(), names);
  }

  void read_price(const PriceKind &kind, std::string_view name, Node price) {
    const std::string id = at_node(price, [&] { return (builder_.*kind.add)(name, price.real()).id; });
    const double first = prices_seen_.emplace(std::pair(kind.plural, id), price.real()).first->second;
    if (first != price.real()) {
      fail_at(price.location(), Status::parse, "duplicate", "{} has two {}, {} and {}", quote(id), kind.plural, first,
              price.real());
    }
  }

  void read_instance(Node entry) {
    if (!entry.is(NodeKind::object)) entry.fail_expected("an object with an id, an accelerator and devices");
    const Node id = either_key(entry, "id", "name");
    check_first(instances_seen_, to_lower(without_sagemaker_prefix(trim(id.text()))), id);
    const Instance *known = builder_.find_instance(id.text());
    const Node card = entry["accelerator"], devices = entry["devices"];
    const std::string card_name(known != nullptr && !card ? builder_.accelerator_of(*known).id : card.text());
    const int32_t count = known != nullptr && !devices ? known->devices : read_count(devices);
    Instance &instance =
        at_node(card ? card : id, [&]() -> Instance & { return builder_.add_instance(id.text(), card_name, count); });
    if (const Node price = entry["usd_per_hour"]) read_price(kOnDemand, id.text(), price);
    if (const Node price = entry["spot_usd_per_hour"]) read_price(kSpot, id.text(), price);

    std::vector<std::string_view> keys = {
        "id", "name", "accelerator", "devices", "usd_per_hour", "spot_usd_per_hour", "p2p_peers", "device_fraction"};
    if (is_saved_form_) keys.insert(keys.end(), {"workers", "usable_bytes_per_device"});  // these follow from the rest
    read_fields(entry, keys, [&](const auto &visit) { visit_instance_fields(instance, visit); });
    check_size(entry["slice_usable_bytes"], instance.slice_usable_bytes, builder_.accelerator_of(instance));
    if (entry["p2p_peers"]) instance.p2p_peers = read_count(entry["p2p_peers"], 0);
    if (const Node fraction = entry["device_fraction"]) {
      instance.device_fraction = fraction.real();
      if (instance.device_fraction <= 0 || instance.device_fraction > 1) fraction.fail_expected("over 0 and at most 1");
    }
    const auto built_in = Catalog::built_in()->instances();
    if (entry["fabric"] && !respell(instance.fabric, built_in, &Instance::fabric)) {
      std::set<std::string_view> fabrics;
      for (const Instance &other : built_in) fabrics.insert(other.fabric);
      fabrics.erase("");
      entry["fabric"].fail_expected("one of " + join(fabrics, ", "));
    }
  }

  void read_platform(Node platform) {
    const std::string_view name = platform["name"].text();
    const Node map = platform["accelerator_map"];
    if (map.is(NodeKind::missing)) map.fail_expected("an object from accelerators to the platform's names");
    for (const Node names : map.object()) note_names(name, names.key(), names);
  }

  // One name or a list of them.
  void note_names(std::string_view platform, std::string_view accelerator, Node names) {
    const auto note = [&](Node name) {
      names_.push_back({platform, accelerator, name.text()});
      at_node(name, [&] { names_.back().check(); });
    };
    if (!names.is(NodeKind::list)) return note(names);
    for (const Node name : names) note(name);
  }

  CatalogBuilder &builder_;
  bool is_saved_form_ = false, is_nebulous_ = false;
  size_t word_warnings_ = 0;
  std::set<std::string> accelerators_seen_, instances_seen_;
  std::map<std::pair<std::string_view, std::string>, double> prices_seen_;
  std::set<std::string_view> ignored_keys_;
  std::vector<CatalogBuilder::NamedCard> names_;
};

}  // namespace

void CatalogBuilder::add_overlay(std::string_view bytes, std::string_view file) {
  const Document document = parse_overlay(bytes, file);
  CatalogBuilder changed = *this;
  OverlayReader(changed).read(document.root());
  *this = std::move(changed);
}

}  // namespace accelplan
