#include <yaml.h>

#include <algorithm>
#include <map>
#include <new>
#include <set>
#include <span>

#include "base/document_builder.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/yaml_stream.hpp"

namespace accelplan {
namespace {

// A value as written. Aliases share it, so its expanded size is known before any copy is made.
struct YamlValue {
  NodeKind kind = NodeKind::null;
  int64_t line = 0;
  std::string text;
  std::vector<size_t> children;  // an object's alternate between key and value
  int64_t expanded_values = 1;
  int64_t expanded_bytes = 0;
  int64_t depth = 0;
};

class YamlEvent : public yaml_event_t {
 public:
  YamlEvent() : yaml_event_t{} {}
  YamlEvent(const YamlEvent &) = delete;
  YamlEvent &operator=(const YamlEvent &) = delete;
  ~YamlEvent() { yaml_event_delete(this); }
};

std::string_view yaml_text(const yaml_char_t *text) {
  return text != nullptr ? reinterpret_cast<const char *>(text) : "";
}

NodeKind plain_scalar_kind(std::string_view text) {
  if (text.empty() || text == "~" || equal_ignoring_case(text, "null")) return NodeKind::null;
  if (equal_ignoring_case(text, "true") || equal_ignoring_case(text, "false")) return NodeKind::boolean;
  return parse_real(text) ? NodeKind::number : NodeKind::string;
}

class YamlReader {
 public:
  YamlReader(std::string_view text, std::string_view file) : file_(file), builder_(file) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char *>(text.data()), text.size());
  }
  YamlReader(const YamlReader &) = delete;
  YamlReader &operator=(const YamlReader &) = delete;
  ~YamlReader() { yaml_parser_delete(&parser_); }

  Document read() {
    while (take_event()) {
    }
    if (!root_) fail_at({file_}, Status::parse, "empty", "the file is empty; expected YAML");
    emit(values_[*root_]);
    return builder_.finish();
  }

  Document read_stream() {
    is_stream_ = true;
    open(NodeKind::list, {});
    while (take_event()) {
    }
    emit(values_.front());
    return builder_.finish();
  }

 private:
  bool take_event() {
    YamlEvent event;
    if (yaml_parser_parse(&parser_, &event) == 0) fail_syntax();
    where_ = {file_, static_cast<int64_t>(event.start_mark.line) + 1};
    switch (event.type) {
      case YAML_SCALAR_EVENT: add_scalar(event); break;
      case YAML_ALIAS_EVENT: add_alias(yaml_text(event.data.alias.anchor)); break;
      case YAML_SEQUENCE_START_EVENT: open(NodeKind::list, yaml_text(event.data.sequence_start.anchor)); break;
      case YAML_MAPPING_START_EVENT: open(NodeKind::object, yaml_text(event.data.mapping_start.anchor)); break;
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT: close(); break;
      default: break;
    }
    return event.type != YAML_STREAM_END_EVENT;
  }

  [[noreturn]] void fail_syntax() const {
    if (parser_.error == YAML_MEMORY_ERROR || parser_.problem == nullptr) throw std::bad_alloc();
    fail_at({file_, static_cast<int64_t>(parser_.problem_mark.line) + 1}, Status::parse, "syntax",
            "this is not valid YAML: {}{}", parser_.problem, likely_cause());
  }

  // libyaml's messages do not name what a paste brings with it.
  std::string_view likely_cause() const {
    const int next = parser_.buffer.pointer != nullptr ? *parser_.buffer.pointer : 0;
    if (next == '\t') return "; indent with spaces, not tabs";
    if (next == '`') return "; leave out the Markdown code fence";
    const std::string_view text(reinterpret_cast<const char *>(parser_.input.string.start),
                                reinterpret_cast<const char *>(parser_.input.string.end));
    return contains(text, "\u00a0") ? "; the file has a no-break space, which YAML does not take for a space" : "";
  }

  void add_scalar(const yaml_event_t &event) {
    const auto &scalar = event.data.scalar;
    const std::string_view text(reinterpret_cast<const char *>(scalar.value), scalar.length);
    values_.push_back({.kind = scalar.plain_implicit != 0 ? plain_scalar_kind(text) : NodeKind::string,
                       .line = where_.line,
                       .text = std::string(text),
                       .expanded_bytes = std::ssize(text)});
    attach(values_.size() - 1, yaml_text(scalar.anchor));
  }

  void add_alias(std::string_view name) {
    const auto anchor = anchors_.find(name);
    if (anchor == anchors_.end()) {
      fail_at(where_, Status::parse, "syntax", "the alias {} has no finished anchor before it", quote(name));
    }
    attach(anchor->second, {});
  }

  void open(NodeKind kind, std::string_view anchor) {
    check_depth(std::ssize(open_) + 1);
    open_.emplace_back(values_.size(), anchor);
    values_.push_back({.kind = kind, .line = where_.line, .depth = 1});
  }

  void close() {
    const auto [index, anchor] = std::move(open_.back());
    open_.pop_back();
    YamlValue &value = values_[index];
    if (is_stream_ && value.kind == NodeKind::object && value.children.size() == 2 &&
        values_[value.children[0]].depth > 0)
      value = {.kind = NodeKind::string, .line = value.line, .text = "{{}}"};
    attach(index, anchor);
  }

  void check_depth(int64_t depth) const {
    if (depth > limits::kNesting) {
      fail_at(where_, Status::limit, "too_deep", "values are nested more than {} deep", limits::kNesting);
    }
  }

  void attach(size_t index, std::string_view anchor) {
    if (!anchor.empty()) anchors_.insert_or_assign(std::string(anchor), index);
    const YamlValue &value = values_[index];
    if (open_.empty()) {
      if (value.kind == NodeKind::null) return;  // as after a closing "---"
      if (root_) fail_at({file_, value.line}, Status::parse, "syntax", "a second YAML document; keep one in a file");
      root_ = index;
      return;
    }
    if (is_stream_ && open_.size() == 1 && value.kind == NodeKind::null) return;
    YamlValue &parent = values_[open_.back().first];
    parent.children.push_back(index);
    parent.expanded_values += value.expanded_values;
    parent.expanded_bytes += value.expanded_bytes;
    parent.depth = std::max(parent.depth, value.depth + 1);
    check_depth(parent.depth);
    if (std::max<int64_t>(parent.expanded_values, std::ssize(values_)) > limits::kDocumentValues ||
        parent.expanded_bytes > limits::kInputBytes) {
      fail_at(where_, Status::limit, "too_large",
              "with its aliases expanded, the file is over the limit of {} values or {} MiB", limits::kDocumentValues,
              limits::kInputBytes >> 20);
    }
  }

  void emit(const YamlValue &value) {
    builder_.set_line(value.line);
    if (value.depth == 0) {
      builder_.scalar(value.kind, value.text);
      return;
    }
    builder_.open(value.kind);
    if (value.kind == NodeKind::object) {
      std::set<std::string_view> written;
      emit_members(value, written, /*merged=*/false);
    } else {
      for (const size_t child : value.children) emit(values_[child]);
    }
    builder_.close();
  }

  // An object's own keys win over those that "<<" brings, and earlier merges over later ones.
  void emit_members(const YamlValue &object, std::set<std::string_view> &written, bool merged) {
    std::vector<size_t> merges;
    for (size_t i = 0; i < object.children.size(); i += 2) {
      const YamlValue &key = values_[object.children[i]];
      const YamlValue &value = values_[object.children[i + 1]];
      if (key.depth > 0) fail_at({file_, key.line}, Status::parse, "syntax", "a key must be plain text");
      if (key.text == "<<") {
        const auto sources = value.kind == NodeKind::list ? value.children : std::vector{object.children[i + 1]};
        merges.insert(merges.end(), sources.begin(), sources.end());
      } else if (written.insert(key.text).second || !merged) {
        builder_.key(key.text);
        emit(value);
      }
    }
    for (const size_t source : merges) {
      if (values_[source].kind != NodeKind::object) {
        fail_at({file_, object.line}, Status::parse, "syntax", "\"<<\" must be given objects to merge");
      }
      emit_members(values_[source], written, /*merged=*/true);
    }
  }

  std::string_view file_;
  DocumentBuilder builder_;
  yaml_parser_t parser_{};
  Location where_;
  std::vector<YamlValue> values_;
  std::vector<std::pair<size_t, std::string>> open_;  // with the anchor that each takes once finished
  std::map<std::string, size_t, std::less<>> anchors_;
  std::optional<size_t> root_;
  bool is_stream_ = false;
};

}  // namespace

Document yaml_stream(std::string_view text, std::string_view file) {
  return YamlReader(text.empty() ? "\n" : text, file).read_stream();
}

Document Document::from_yaml(std::string_view bytes, std::string_view file) {
  std::string converted;
  const std::string_view text = decode_text(bytes, file, converted);
  return YamlReader(text.empty() ? "\n" : text, file).read();
}

}  // namespace accelplan
