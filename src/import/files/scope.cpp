#include "import/files/scope.hpp"

#include "base/limits.hpp"
#include "import/files/tables.hpp"
#include "import/unknown.hpp"
#include "launch/process.hpp"
#include "serve/engine.hpp"

namespace accelplan {
namespace {

// A list on the way stands for each of its items.
void collect_nodes(Node node, std::span<const std::string> path, std::vector<Node> &found) {
  if (path.empty()) {
    if (node) found.push_back(node);
  } else if (node.is(NodeKind::list)) {
    for (const Node item : node) collect_nodes(item, path, found);
  } else if (node.is(NodeKind::object)) {
    collect_nodes(node[path.front()], path.subspan(1), found);
  }
}

std::vector<Node> nodes_at(Node node, std::span<const std::string> path) {
  std::vector<Node> found;
  collect_nodes(node, path, found);
  return found;
}

// A list's items, or the node itself.
std::vector<Node> items_of(Node node) {
  if (!node.is(NodeKind::list)) return {node};
  std::vector<Node> items;
  for (const Node item : node) items.push_back(item);
  return items;
}

// Empty unless they all agree.
template <typename Value>
Value only_one(const std::vector<Value> &values) {
  return !values.empty() && std::ranges::count(values, values.front()) == std::ssize(values) ? values.front() : Value{};
}

class ScopeReader {
 public:
  ScopeReader(ManifestScope &scope, JobFinder &finder) : scope_(scope), hardware_(scope.hardware), finder_(finder) {}

  void apply(const KeyRule &rule, Node object, std::span<const Node> nodes, OwnKeys &own) {
    const Node node = nodes.front();
    const bool takes_text = rule.gives >= KeyGives::image && rule.gives <= KeyGives::toggle;
    if (takes_text && !is_scalar(node)) return;
    switch (rule.gives) {
      case KeyGives::devices: ask_for(count_at(node)); break;
      case KeyGives::resources: read_resources(node); break;
      case KeyGives::device_requests: read_device_requests(node); break;
      case KeyGives::labels:
        for (const Node label : node) read_label(label.key(), label);
        break;
      case KeyGives::expressions: read_expressions(nodes); break;
      case KeyGives::card: read_cards(node, rule.text); break;
      case KeyGives::instance: read_names("instance", node); break;
      case KeyGives::machines: read_machines(rule, object, node); break;
      case KeyGives::workers: read_workers(nodes); break;
      case KeyGives::variables: read_variables(node); break;
      case KeyGives::variable_file:
        for (const Node item : items_of(node)) {
          const Node path = item.is(NodeKind::object) ? item["path"] : item;
          if (is_scalar(path)) finder_.add_variable_file(text(path), scope_);
        }
        break;
      case KeyGives::variable_objects:
        for (const Node item : node) read_variable_object(item);
        break;
      case KeyGives::mounts:
        for (const Node item : node) {
          scope_.add_mount(is_scalar(item) ? text(item)
                                           : format("{}:{}", text_at(item, "source"), text_at(item, "target")));
        }
        break;
      case KeyGives::image: scope_.image = text(node); break;
      case KeyGives::tag: scope_.image += ":" + text(node); break;
      case KeyGives::start:
        scope_.start = rule.text;
        scope_.line = node.location().line;
        own.starts_engine = hardware_.is_scheduled = true;
        break;
      case KeyGives::model: scope_.model = text(node); break;
      case KeyGives::flag:
        if (!node.text().empty()) scope_.flags.insert(scope_.flags.end(), {rule.text, text(node)});
        break;
      case KeyGives::toggle:
        if (equal_ignoring_case(node.text(), "true")) scope_.flags.push_back(rule.text);
        break;
      case KeyGives::flags: read_flags(node); break;
      case KeyGives::arguments:
        std::ranges::move(filled_words(node, scope_, finder_), std::back_inserter(scope_.flags));
        break;
      case KeyGives::container:
      case KeyGives::nothing: break;
    }
  }

 private:
  std::string text(Node node) const { return filled_text(node, scope_, finder_); }
  std::optional<int64_t> count_at(Node node) const {
    return is_scalar(node) ? device_count_in(text(node)) : std::nullopt;
  }

  void ask_for(std::optional<int64_t> devices) {
    hardware_.devices = devices;
    hardware_.is_scheduled = true;
  }

  void read_resources(Node resources) {
    constexpr std::string_view kSlice = "nvidia.com/mig-";
    const ImportTables &tables = import_tables();
    bool has_count = false;
    for (const Node resource : resources) {
      const std::string_view name = resource.key();
      const bool is_shared = is_among(name, tables.shared_resources);
      if (!is_shared && !is_among(name, tables.device_resources) && !name.starts_with(kSlice)) continue;
      const std::optional<int64_t> count = count_at(resource);
      // Charts ask for 0 of the kinds that are not in use.
      if (has_count && !count) continue;
      ask_for(count);
      has_count = count.has_value();
      hardware_.may_hold_several_ranks = is_shared;
      hardware_.slice = name.starts_with(kSlice) ? name.substr(kSlice.size()) : "";
    }
  }

  void read_device_requests(Node requests) {
    for (const Node request : items_of(requests)) {
      if (!request.is(NodeKind::object)) continue;
      if (request["count"]) hardware_.devices = count_at(request["count"]);
      grant_devices(hardware_, join(filled_words(request["device_ids"], scope_, finder_), ","));
    }
  }

  void read_label(std::string_view label, Node values) {
    const std::string_view platform = text_named(import_tables().card_labels, label);
    if (!platform.empty()) read_names(platform, values);
  }

  void read_names(std::string_view platform, Node values) {
    const Catalog &catalog = *finder_.source.catalog;
    std::vector<const Instance *> instances;
    std::vector<const Accelerator *> cards;
    for (const Node value : items_of(values)) {
      if (!is_scalar(value)) continue;
      const Instance *instance = platform == "instance" ? catalog.find_instance(value.text()) : nullptr;
      instances.push_back(instance);
      cards.push_back(instance != nullptr ? instance->accelerator : card_called(catalog, value.text(), platform));
    }
    hardware_.is_scheduled = true;
    if (const Instance *instance = only_one(instances)) hardware_.instance = instance;
    if (const Accelerator *card = only_one(cards)) hardware_.card = card;
  }

  // A node needs to match only one term, so each that names a card must name the same.
  void read_expressions(std::span<const Node> terms) {
    std::vector<const Accelerator *> cards;
    const Accelerator *before = hardware_.card;
    for (const Node term : terms) {
      hardware_.card = nullptr;
      for (const Node expression : items_of(term)) {
        if (text_at(expression, "operator") == "In") read_label(text_at(expression, "key"), expression["values"]);
      }
      if (hardware_.card != nullptr) cards.push_back(hardware_.card);
    }
    hardware_.card = cards.empty() ? before : only_one(cards);
    if (hardware_.card == nullptr) hardware_.instance = nullptr;
  }

  // As H100:8 or {H100: 8}, or several of them to choose from.
  void read_cards(Node node, std::string_view platform) {
    std::vector<const Accelerator *> cards;
    std::vector<std::optional<int64_t>> counts;
    const auto add = [&](std::string_view name, std::optional<int64_t> count) {
      const size_t colon = name.find(':');
      cards.push_back(card_called(*finder_.source.catalog, name.substr(0, colon), platform));
      counts.push_back(colon != std::string_view::npos ? device_count_in(name.substr(colon + 1)) : count);
    };
    for (const Node item : items_of(node)) {
      if (is_scalar(item)) add(item.text(), platform == "skypilot" ? std::optional<int64_t>(1) : std::nullopt);
      for (const Node member : item) add(member.key(), count_at(member).value_or(1));
    }
    hardware_.card = only_one(cards);
    ask_for(only_one(counts));
  }

  void read_machines(const KeyRule &rule, Node object, Node node) {
    const std::vector<Node> divisors = rule.per.empty() ? std::vector<Node>{} : nodes_at(object, rule.per);
    if (!rule.per.empty() && divisors.empty()) return;
    const auto count = count_at(node), divisor = divisors.empty() ? 1 : count_at(divisors.front());
    hardware_.is_scheduled = true;
    hardware_.may_span |= !count || !divisor;
    if (count && divisor) hardware_.machines = std::max(hardware_.machines.value_or(1), *count / *divisor);
  }

  void read_workers(std::span<const Node> groups) {
    int64_t machines = 1;
    for (const Node group : groups) machines += count_at(group).value_or(0);
    hardware_.machines = std::min(machines, limits::kDevices);
  }

  // An object, or a list of NAME=VALUE or of objects with a name and a value.
  void read_variables(Node node) {
    for (const Node item : node) {
      std::string name(node.is(NodeKind::object) ? item.key() : text_at(item, "name"));
      const Node value = node.is(NodeKind::list) && item.is(NodeKind::object) ? item["value"] : item;
      std::string content = is_scalar(value) ? text(value) : unknown_text(name);
      // Compose gives a name with no value the one that it has outside.
      const std::string bare = !scope_.is_compose ? "" : name.empty() ? content : is_scalar(value) ? "" : name;
      if (const auto outer = is_variable_name(bare) ? finder_.project_variables().find(bare) : std::nullopt) {
        name = bare;
        content = join(*outer, " ");
      } else if (name.empty()) {
        name = variable_set_by(content);
        content.erase(0, name.size() + 1);
      }
      if (!name.empty()) scope_.variables.emplace_back(std::move(name), std::move(content));
    }
  }

  // An item of envFrom. A Secret is never read.
  void read_variable_object(Node item) {
    if (!item.is(NodeKind::object)) return;
    const std::string_view name = text_at(item["configMapRef"], "name");
    const std::optional<Node> data = finder_.config_map(name);
    if (!data) {
      scope_.missing_variables.push_back(name.empty() ? "a Secret" : format("the ConfigMap {}", quote(name)));
      return;
    }
    for (const Node member : *data) {
      if (!is_scalar(member)) continue;
      finder_.budget.spend(member.text().size());
      scope_.variables.emplace_back(format("{}{}", text_at(item, "prefix"), member.key()), member.text());
    }
  }

  // For the default engine, which is what such operators wrap.
  void read_flags(Node mapping) {
    if (!mapping.is(NodeKind::object)) return;
    const EngineParser &parser = parser_of(choose_engine(std::nullopt).release->name);
    std::ranges::move(flags_of_mapping(mapping, parser, /*keeps_unknown_keys=*/true), std::back_inserter(scope_.flags));
  }

  ManifestScope &scope_;
  AskedHardware &hardware_;
  JobFinder &finder_;
};

// Kubernetes fills in $(NAME), and reads $$ as $.
std::string fill_references(std::string_view text, const ManifestScope &scope, JobFinder &finder) {
  std::string filled;
  for (size_t dollar = text.find('$'); dollar != std::string_view::npos; dollar = text.find('$')) {
    filled += text.substr(0, dollar);
    text.remove_prefix(dollar);
    const size_t close = text.starts_with("$(") ? text.find_first_of(")$ ", 2) : std::string_view::npos;
    const std::string_view name =
        close != std::string_view::npos && text[close] == ')' ? text.substr(2, close - 2) : "";
    if (!is_variable_name(name)) {
      filled += '$';
      text.remove_prefix(text.starts_with("$$") ? 2 : 1);
      continue;
    }
    filled += finder.value_of(name, scope).value_or(unknown_text(name));
    text.remove_prefix(close + 1);
  }
  return filled += text;
}

}  // namespace

std::optional<ManifestScope> scope_within(Node object, const ManifestScope &outer, JobFinder &finder, OwnKeys &own) {
  const std::vector<KeyRule> &rules = import_tables().keys;
  std::vector<std::pair<const KeyRule *, Node>> matches;
  for (const Node member : object) {
    const auto first_key = [](const KeyRule &rule) { return std::string_view(rule.path.front()); };
    for (const KeyRule &rule : std::ranges::equal_range(rules, member.key(), {}, first_key)) {
      if (rule.path.size() == 1 && !rule.is.empty() && !(is_scalar(member) && member.text() == rule.is)) continue;
      matches.emplace_back(&rule, member);
    }
  }
  // Variables first, which other keys may use, and an image before its tag.
  std::ranges::stable_sort(matches, {}, [](const auto &match) { return match.first->gives; });

  std::optional<ManifestScope> scope;
  for (const auto &[rule, member] : matches) {
    const std::vector<Node> nodes = nodes_at(member, std::span(rule->path).subspan(1));
    if (nodes.empty() || (!rule->with.empty() && nodes_at(object, rule->with).empty())) continue;
    if (!rule->is.empty() && !(is_scalar(nodes[0]) && equal_ignoring_case(nodes[0].text(), rule->is))) continue;
    own.is_container |= rule->gives == KeyGives::container;
    own.is_unused |= rule->gives == KeyGives::nothing;
    if (!scope) {
      finder.spend_on(outer);
      for (const std::string &flag : outer.flags) finder.budget.spend(flag.size());
      finder.budget.spend(outer.model.size());
      scope = outer;
    }
    ScopeReader(*scope, finder).apply(*rule, object, nodes, own);
  }
  return scope;
}

std::string filled_text(Node scalar, const ManifestScope &scope, JobFinder &finder) {
  std::string text = mark_templates(scalar.text());
  if (!contains(text, "$")) return text;
  finder.budget.place.line = scalar.location().line;
  return scope.is_compose ? finder.project_variables().interpolate(text) : fill_references(text, scope, finder);
}

Words filled_words(Node node, const ManifestScope &scope, JobFinder &finder) {
  if (is_scalar(node)) return split_shell_words(filled_text(node, scope, finder), finder.budget);
  Words words;
  for (const Node item : node) words.push_back(is_scalar(item) ? filled_text(item, scope, finder) : unknown_text());
  return words;
}

}  // namespace accelplan
