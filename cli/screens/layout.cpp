#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <span>
#include <vector>

#include "screens/screens.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

constexpr size_t kMostDrawnRows = 32;

struct LinkLegend {
  std::string_view type, meaning;
};

// The makers' own links come first, and make islands; then the paths through PCIe, nearest first.
constexpr size_t kFabricCount = 8;
constexpr auto kLinkLegend = std::to_array<LinkLegend>({
    {"NVL", "NVLink"},
    {"XGMI", "Infinity Fabric"},
    {"NEURON", "NeuronLink"},
    {"SIO", "inside one package"},
    {"HCCS", "Ascend's fabric"},
    {"METAX", "MetaXLink"},
    {"ROCE", "RoCE"},
    {"ICI", "the TPU interconnect"},
    {"PIX", "one PCIe switch"},
    {"PXB", "several PCIe switches"},
    {"PHB", "a PCIe host bridge"},
    {"NODE", "between host bridges of a NUMA node"},
    {"SYS", "between NUMA nodes"},
    {"PCIE", "PCIe, by an unknown path"},
    {"NET", "the network"},
});

size_t legend_place(std::string_view type) {
  return static_cast<size_t>(std::ranges::find(kLinkLegend, type, &LinkLegend::type) - kLinkLegend.begin());
}

struct LinkClass {
  size_t place;
  int64_t slowness;  // minus its speed, so that the fastest sorts first
  std::string name;

  auto operator<=>(const LinkClass &) const = default;
  bool is_fabric() const { return place < kFabricCount; }
};

struct DrawnLink {
  size_t a, b;
  LinkClass kind;
};

std::vector<DrawnLink> drawn_links(const Json &layout) {
  std::vector<DrawnLink> links;
  for (const Json &link : layout["links"].items()) {
    const std::string type = link["type"].text(), lanes = link["lanes"].shown("");
    const std::string name = lanes.empty() ? type : type == "NVL" ? "NV" + lanes : format("{}x{}", type, lanes);
    links.push_back({static_cast<size_t>(link["a"].integer()),
                     static_cast<size_t>(link["b"].integer()),
                     {legend_place(type), link["bytes_per_s"] ? -link["bytes_per_s"].integer() : 0, name}});
  }
  return links;
}

std::string nearest_nic(std::span<const Json> nics, std::span<const std::vector<Json>> links, size_t device) {
  std::string name;
  size_t best = kLinkLegend.size();
  for (size_t nic = 0; nic < nics.size(); ++nic) {
    const std::string type = links[nic][device].text();
    if (legend_place(type) >= best) continue;
    best = legend_place(type);
    name = format("{} {}", cut_to_width(nics[nic]["name"].shown(), 12), type);
  }
  return name;
}

std::string slices_line(const Json &device, std::span<const Json> used) {
  std::string line;
  const auto slices = device["slices"].items();
  for (size_t i = 0; i < slices.size(); ++i) {
    const Json &slice = slices[i];
    const std::string profile = cut_to_width(slice["profile"].shown(), 24);
    const std::string size = slice["usable_bytes"] ? format_gib(slice["usable_bytes"].integer()) : "unknown";
    line += format("{}{}", line.empty() ? "" : ", ", profile.empty() ? size : profile);
    if (i < used.size() && used[i]) line += format(" ({} in use)", format_gib(used[i].integer()));
  }
  return line;
}

// Devices that are alike share a row, and a column that is empty is left out.
void draw_devices(const Json &layout, const Json &machine) {
  const auto devices = layout["devices"].items(), nics = layout["nics"].items();
  const auto used = machine["used_bytes"].items(), allocated = machine["allocated"].items();
  std::vector<std::vector<Json>> nic_links;
  nic_links.reserve(nics.size());
  for (const Json &nic : nics) nic_links.push_back(nic["links"].items());

  std::vector<std::vector<std::string>> rows = {{"Device", "Card", "Usable", "In use", "Nearest NIC"}};
  size_t run_start = 0;
  for (size_t i = 0; i < devices.size() && rows.size() <= kMostDrawnRows; ++i) {
    const Json &device = devices[i];
    const std::string card = device["accelerator"].shown(device["product"].shown("unknown " + device["type"].text()));
    const std::string usable = device["usable_bytes"] ? format_gib(device["usable_bytes"].integer()) : "";
    const bool is_taken = i < allocated.size() && allocated[i].boolean();
    std::vector<std::string> row = {format("{}", i), cut_to_width(card, 24),
                                    (device["usable_is_estimate"].boolean() ? "~" : "") + usable,
                                    is_taken                     ? "not free"
                                    : i < used.size() && used[i] ? format_gib(used[i].integer())
                                                                 : "",
                                    nearest_nic(nics, nic_links, i)};
    if (i > 0 && std::equal(row.begin() + 1, row.end(), rows.back().begin() + 1)) {
      rows.back()[0] = format("{}-{}", run_start, i);
    } else {
      run_start = i;
      rows.push_back(std::move(row));
    }
  }
  std::string alignment = "llrrl";
  for (size_t column = alignment.size() - 1; column > 1; --column) {
    if (std::any_of(rows.begin() + 1, rows.end(), [&](const auto &row) { return !row[column].empty(); })) continue;
    for (auto &row : rows) row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
    alignment.erase(column, 1);
  }
  if (rows.size() > kMostDrawnRows) rows.push_back({"..."});
  for (std::string &heading : rows[0]) heading = styled(Style::dim, heading);
  for (auto &row : rows) row[0].insert(0, "  ");
  print_table(alignment, rows);
  const auto used_by_slice = machine["slice_used_bytes"].items();
  for (size_t i = 0; i < std::min(devices.size(), kMostDrawnRows); ++i) {
    const auto its_use = i < used_by_slice.size() ? used_by_slice[i].items() : std::vector<Json>();
    if (const auto line = slices_line(devices[i], its_use); !line.empty())
      print_wrapped(format("  MIG slices of {}: ", i), line);
  }
}

// For each device, the lowest that it reaches without leaving the fabric.
std::vector<size_t> islands_of(size_t count, std::span<const DrawnLink> links) {
  std::vector<size_t> lowest(count);
  std::iota(lowest.begin(), lowest.end(), 0);
  const auto root = [&](size_t device) {
    while (lowest[device] != device) device = lowest[device] = lowest[lowest[device]];
    return device;
  };
  for (const DrawnLink &link : links) {
    if (!link.kind.is_fabric()) continue;
    const size_t a = root(link.a), b = root(link.b);
    lowest[std::max(a, b)] = std::min(a, b);
  }
  for (size_t device = 0; device < count; ++device) lowest[device] = root(device);
  return lowest;
}

std::string repeated_rule(size_t count) {
  std::string rule;
  while (count-- > 0) rule += "─";
  return rule;
}

// A line for each NUMA node, or more when its devices do not fit.
std::vector<std::string> numa_lines(std::span<const Json> devices, std::span<const size_t> members) {
  constexpr size_t kPerLine = 8;
  std::map<int64_t, std::vector<size_t>> by_node;
  for (const size_t i : members) by_node[devices[i]["numa"] ? devices[i]["numa"].integer() : -1].push_back(i);
  std::vector<std::string> lines;
  for (const auto &[node, ids] : by_node) {
    for (size_t i = 0; i < ids.size() && lines.size() < kMostDrawnRows; ++i) {
      if (i % kPerLine == 0) lines.push_back(node < 0 ? "" : format("NUMA {} ", node));
      lines.back() += format("{}[{}]", lines.back().empty() ? "" : " ", ids[i]);
    }
  }
  return lines;
}

struct Box {
  std::string title;
  std::vector<std::string> lines;

  size_t inner_width() const {
    return std::max(title.size() + 2, std::ranges::max(lines, {}, &std::string::size).size());
  }
};

// Side by side, as many as fit.
void draw_boxes(std::span<const Box> boxes) {
  while (!boxes.empty()) {
    size_t count = 0, height = 0;
    for (size_t width = 0; count < boxes.size(); ++count) {
      width += boxes[count].inner_width() + 6;
      if (count > 0 && width > kScreenWidth) break;
      height = std::max(height, boxes[count].lines.size());
    }
    std::vector<std::string> screen(height + 2);
    for (const Box &box : boxes.first(count)) {
      const size_t width = box.inner_width();
      screen[0] += format("  ┌ {} {}┐", styled(Style::bold, box.title), repeated_rule(width - box.title.size()));
      for (size_t i = 0; i < height; ++i)
        screen[i + 1] += format("  │ {:{}} │", i < box.lines.size() ? box.lines[i] : "", width);
      screen.back() += format("  └{}┘", repeated_rule(width + 2));
    }
    for (const std::string &line : screen) print("{}\n", line);
    boxes = boxes.subspan(count);
  }
}

void draw_islands(std::span<const Json> devices, std::span<const DrawnLink> links) {
  const std::vector<size_t> island = islands_of(devices.size(), links);
  std::map<size_t, std::vector<size_t>> members;
  std::map<size_t, std::map<LinkClass, bool>> classes;
  for (const DrawnLink &link : links) {
    if (link.kind.is_fabric()) classes[island[link.a]][link.kind] = true;
  }
  for (size_t i = 0; i < devices.size(); ++i) members[classes.contains(island[i]) ? island[i] : SIZE_MAX].push_back(i);
  std::vector<Box> boxes;
  for (const auto &[first, ids] : members) {
    std::string title = first != SIZE_MAX ? "island:" : links.empty() ? "links unknown" : "no island";
    for (const auto &entry : classes[first]) title += " " + entry.first.name;
    if (boxes.size() < kMostDrawnRows) boxes.push_back({cut_to_width(title, 60), numa_lines(devices, ids)});
  }
  draw_boxes(boxes);
}

std::string styled_link(const LinkClass &kind, std::string_view text) {
  return styled(kind.is_fabric() ? Style::green : kind.name == "SYS" ? Style::dim : Style::yellow, text);
}

// The matrix shows the classes by name where that fits, and otherwise by a letter.
void draw_links(size_t count, std::span<const DrawnLink> links) {
  std::map<LinkClass, int64_t> pairs;
  for (const DrawnLink &link : links) ++pairs[link.kind];
  size_t widest = 2;
  for (const auto &entry : pairs) widest = std::max(widest, entry.first.name.size());
  const bool is_uniform = pairs.size() == 1 && links.size() == count * (count - 1) / 2;
  const bool by_letter = 4 + count * (widest + 1) > kScreenWidth;
  const bool has_matrix = !is_uniform && 4 + count * 3 <= kScreenWidth && pairs.size() <= 26;
  const auto letter = [&](const LinkClass &kind) {
    return std::string(1, static_cast<char>('a' + std::distance(pairs.begin(), pairs.find(kind))));
  };
  if (has_matrix) {
    const size_t width = by_letter ? 3 : widest + 1;
    std::vector cells(count, std::vector(count, format("{:>{}}", ".", width)));
    for (const auto &[a, b, kind] : links) {
      cells[a][b] = cells[b][a] = styled_link(kind, format("{:>{}}", by_letter ? letter(kind) : kind.name, width));
    }
    std::string headings = "    ";
    for (size_t i = 0; i < count; ++i) headings += format("{:>{}}", i, width);
    print("\n{}\n", styled(Style::dim, headings));
    for (size_t i = 0; i < count; ++i) {
      cells[i][i] = format("{:>{}}", "X", width);
      print("{}{}\n", styled(Style::dim, format("{:4}", i)),
            std::accumulate(cells[i].begin(), cells[i].end(), std::string()));
    }
  }
  std::vector<std::vector<std::string>> rows;
  for (const auto &[kind, number] : pairs) {
    if (rows.size() == kMostDrawnRows) break;
    rows.push_back({"  " + styled_link(kind, has_matrix && by_letter ? letter(kind) + " " + kind.name : kind.name),
                    is_uniform && count > 2 ? "every pair" : counted(number, "pair"),
                    kind.slowness < 0 ? format("~{:.0f} GB/s", static_cast<double>(-kind.slowness) / 1e9) : "",
                    std::string(kind.place < kLinkLegend.size() ? kLinkLegend[kind.place].meaning : "")});
  }
  print("\n");
  print_table("lrrl", rows);
}

}  // namespace

void draw_layout(const Json &layout, const Json &machine) {
  const auto devices = layout["devices"].items();
  draw_devices(layout, machine);
  const auto links = drawn_links(layout);
  const bool has_numa =
      std::ranges::any_of(devices, [](const Json &device) { return static_cast<bool>(device["numa"]); });
  if (devices.size() == 1 || (links.empty() && !has_numa)) {
    if (has_numa) print("  On NUMA node {}\n", devices[0]["numa"].integer());
    if (devices.size() > 1) print("  No source records the links between them.\n");
    return;
  }
  print("\n");
  draw_islands(devices, links);
  if (!links.empty()) draw_links(devices.size(), links);
}

}  // namespace cli
