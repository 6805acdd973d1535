// Where a device's memory goes: a bar for each stage, and a line for each letter in it.
#include <algorithm>
#include <cmath>

#include "screens/screens.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

constexpr int64_t kBarWidth = 60;
constexpr size_t kMostBars = 3;
constexpr std::string_view kSpareCache = "spare KV cache";

// In the bar's order.
constexpr std::pair<std::string_view, Style> kGroupColours[] = {
    {"weights", Style::blue},       {"gradients", Style::cyan},  {"optimizer", Style::green},
    {"activations", Style::yellow}, {"runtime", Style::magenta}, {"graphs", Style::cyan},
    {"kv_cache", Style::green},
};

struct LedgerLine {
  std::string name;
  Style colour;
  double bytes;
  bool is_exact;
};

struct LedgerBar {
  std::string label;
  Json stage;
  std::vector<LedgerLine> lines;
};

std::string gib_figure(double bytes) { return format("{:.2f}", bytes / (1 << 30)); }

// Of the KV cache, by the context and concurrency that were asked for. Traffic may fill all of it.
double needed_share(const Json &plan) {
  const Json needed = plan["serving"]["kv_needed_bytes"];
  const double cache = plan["memory"]["kv_cache_bytes"].real();
  if (!needed || plan["traffic"] || !plan["model"]["layers"] || cache <= 0) return 1;
  return std::min(1.0, needed.real() / cache);
}

std::vector<LedgerLine> ledger_lines(const Json &stage, double needed) {
  std::vector<LedgerLine> lines;
  for (const auto &[group, colour] : kGroupColours) {
    for (const Json &line : stage["lines"].items()) {
      if (line["group"].text() != group) continue;
      lines.push_back({line["name"].text(), colour, line["bytes"].real(), line["basis"].text() == "exact"});
      if (group != "kv_cache" || needed == 1) continue;
      lines.back().name += " needed";
      lines.back().bytes *= needed;
    }
  }
  if (needed < 1)
    lines.push_back({std::string(kSpareCache), Style::green, stage["kv_cache_bytes"].real() * (1 - needed), false});
  return lines;
}

// A long pipeline shows its ends, and the stage that decides the verdict.
std::vector<LedgerBar> ledger_bars(const Json &plan) {
  const std::vector<Json> stages = plan["stages"].items();
  const auto tightest =
      static_cast<size_t>(std::ranges::find(stages, plan["memory"].dump(), &Json::dump) - stages.begin());
  std::vector<LedgerBar> bars;
  for (size_t i = 0; i < stages.size(); ++i) {
    if (stages.size() > kMostBars && i != 0 && i + 1 != stages.size() && i != tightest) continue;
    bars.push_back({stages.size() == 1 ? "" : format("stage {}{}", i, i == tightest ? "*" : ""), stages[i],
                    ledger_lines(stages[i], needed_share(plan))});
  }
  return bars;
}

// Gives each name a letter of its own: an initial where one is free.
class Legend {
 public:
  void add(const LedgerLine &line, std::string figure) {
    if (std::ranges::count(entries_, line.name, &Entry::name) > 0) return;
    entries_.push_back({line.name, line.colour, free_letter(line.name), std::move(figure)});
  }

  std::string cells(const std::string &name, int64_t count) const {
    const Entry &entry = *std::ranges::find(entries_, name, &Entry::name);
    if (!use_colour() || count == 0) return std::string(static_cast<size_t>(count), entry.letter);
    std::string blocks;
    for (int64_t i = 1; i < count; ++i) blocks += name == kSpareCache ? "░" : "█";
    if (name == kSpareCache) return styled(entry.colour, blocks + "░");
    return styled(entry.colour, styled(Style::reverse, {&entry.letter, 1})) + styled(entry.colour, blocks);
  }

  void print_in_columns() const {
    const size_t height = (entries_.size() + 1) / 2;
    std::vector<std::vector<std::string>> rows(height, {std::string(8, ' ')});
    for (size_t i = 0; const Entry &entry : entries_) {
      auto &row = rows[i++ % height];
      row.insert(row.end(), {format("{} {}", cells(entry.name, 1), entry.name), entry.figure, ""});
    }
    print_table("llrllrl", rows);
  }

 private:
  struct Entry {
    std::string name;
    Style colour;
    char letter;
    std::string figure;
  };

  char free_letter(std::string_view name) const {
    if (name == kSpareCache) return '-';
    std::string letters;
    for (size_t i = 0; i < name.size(); ++i) {
      if (i == 0 || name[i - 1] == ' ') letters += name[i];
    }
    letters += format("{}abcdefghijklmnopqrstuvwxyz", name);
    for (const char letter : letters) {
      const char capital = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
      if (capital >= 'A' && capital <= 'Z' && std::ranges::count(entries_, capital, &Entry::letter) == 0)
        return capital;
    }
    return '?';
  }

  std::vector<Entry> entries_;
};

void print_bar(const LedgerBar &bar, const Legend &legend) {
  const double total = bar.stage["total_bytes"].real(), used = bar.stage["used_bytes"].real();
  std::string cells;
  double sum = 0;
  int64_t drawn = 0;
  for (const LedgerLine &line : bar.lines) {
    sum += line.bytes;
    // A calibration's line may be negative.
    const int64_t end = std::max<int64_t>(drawn, std::lround(std::min(1.0, sum / total) * kBarWidth));
    cells += legend.cells(line.name, end - std::exchange(drawn, end));
  }
  cells += styled(Style::dim, std::string(static_cast<size_t>(kBarWidth - drawn), '.'));
  print("{:<9}[{}{} {}\n", bar.label, cells, used > total ? styled(Style::red, ">") : "]", gib_figure(used));
}

void print_ledger_heading(const Json &plan, bool is_on_cpu) {
  const Json memory = plan["memory"], engine = plan["engine"];
  const char *holder = plan["stages"].items().size() > 1 ? "the * stage" : is_on_cpu ? "the host" : "each device";
  print("\n{} {}\n",
        styled(Style::bold, format("GiB of {}{} on {}", memory["total_is_estimate"].boolean() ? "~" : "",
                                   gib_figure(memory["total_bytes"].real()), holder)),
        styled(Style::dim, plan["training"] ? format("under {} (~ estimated)", plan["training"]["runs_under"].shown())
                                            : format("under {} {} (~ fitted on {})", engine["title"].shown(),
                                                     engine["version"].shown(), engine["fitted_on"].shown())));
}

}  // namespace

void print_ledger(const Json &plan) {
  const bool is_on_cpu = plan["hardware_device_count"].integer() == 0;
  print_ledger_heading(plan, is_on_cpu);
  Legend legend;
  for (const LedgerLine &line : ledger_lines(plan["memory"], needed_share(plan)))
    legend.add(line, (line.is_exact ? "" : "~") + gib_figure(line.bytes));
  const std::vector<LedgerBar> bars = ledger_bars(plan);
  for (const LedgerBar &bar : bars) {
    // Those that only another stage has.
    for (const LedgerLine &line : bar.lines) legend.add(line, gib_figure(0));
    print_bar(bar, legend);
  }
  legend.print_in_columns();

  const Json host = plan["host"];
  if (!host || plan["training"] || is_on_cpu) return;
  const auto figure = [&](std::string_view key) { return gib_figure(host[key].real()); };
  print("{:<9}{}{}, with {} of weights and {} of cache\n", "host", figure("used_bytes"),
        host["total_bytes"] ? " of " + figure("total_bytes") : "", figure("weights_bytes"), figure("kv_cache_bytes"));
}

}  // namespace cli
