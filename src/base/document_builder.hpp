#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "base/document.hpp"

namespace accelplan {

// Puts a Document together from a parser's events, enforcing the limits and refusing repeated keys.
class DocumentBuilder {
 public:
  explicit DocumentBuilder(std::string_view file);

  // The line of the events that follow.
  void set_line(int64_t line) { line_ = static_cast<uint32_t>(line); }
  Location location() const { return {tree_->file, line_}; }

  void key(std::string_view name);
  void scalar(NodeKind kind, std::string_view text);
  void open(NodeKind kind);
  void close();

  Document finish();

 private:
  DocumentTree::Slice store(std::string_view text);
  void check_keys(uint32_t object);

  std::unique_ptr<DocumentTree> tree_;
  std::vector<uint32_t> open_;
  std::vector<Node> members_;
  DocumentTree::Slice key_;
  uint32_t line_ = 0;
};

}  // namespace accelplan
