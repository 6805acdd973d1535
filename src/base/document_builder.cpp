#include "base/document_builder.hpp"

#include <algorithm>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace accelplan {

DocumentBuilder::DocumentBuilder(std::string_view file) : tree_(std::make_unique<DocumentTree>()) {
  tree_->file = file;
}

DocumentTree::Slice DocumentBuilder::store(std::string_view text) {
  const DocumentTree::Slice slice{static_cast<uint32_t>(tree_->strings.size()), static_cast<uint32_t>(text.size())};
  tree_->strings += text;
  return slice;
}

void DocumentBuilder::key(std::string_view name) { key_ = store(name); }

void DocumentBuilder::scalar(NodeKind kind, std::string_view text) {
  if (std::ssize(tree_->items) >= limits::kDocumentValues) {
    fail_at(location(), Status::limit, "too_large", "the file holds more than {} values", limits::kDocumentValues);
  }
  if (!open_.empty()) ++tree_->items[open_.back()].children;
  tree_->items.push_back({.kind = kind, .line = line_, .key = std::exchange(key_, {}), .text = store(text)});
}

void DocumentBuilder::open(NodeKind kind) {
  if (std::ssize(open_) >= limits::kNesting) {
    fail_at(location(), Status::limit, "too_deep", "values are nested more than {} deep", limits::kNesting);
  }
  scalar(kind, {});
  open_.push_back(static_cast<uint32_t>(tree_->items.size() - 1));
}

void DocumentBuilder::close() {
  const uint32_t index = open_.back();
  open_.pop_back();
  tree_->items[index].extent = static_cast<uint32_t>(tree_->items.size()) - index;
  if (tree_->items[index].kind == NodeKind::object) check_keys(index);
}

// Programs disagree on which of two values wins, so only an exact repeat of a scalar passes.
void DocumentBuilder::check_keys(uint32_t object) {
  members_.clear();
  for (const Node member : Node(tree_.get(), object)) members_.push_back(member);
  std::ranges::sort(members_, {}, &Node::key);
  const auto clash = std::ranges::adjacent_find(members_, [](const Node &a, const Node &b) {
    if (a.key() != b.key()) return false;
    return a.kind() != b.kind() || a.is(NodeKind::list) || a.is(NodeKind::object) || (a && a.text() != b.text());
  });
  if (clash == members_.end()) return;
  const int64_t lines[] = {clash[0].location().line, clash[1].location().line};
  fail_at({tree_->file, std::ranges::max(lines)}, Status::parse, "duplicate_key",
          "{} is given twice (also on line {}); keep one", quote(clash->key()), std::ranges::min(lines));
}

Document DocumentBuilder::finish() { return Document(std::move(tree_)); }

}  // namespace accelplan
