#include "topology/read/xml.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "topology/read/fields.hpp"

namespace accelplan {
namespace {

struct NestingCheck : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node &node) override {
    if (depth() >= limits::kNesting) too_deep = node;
    return !too_deep;
  }
  pugi::xml_node too_deep;
};

}  // namespace

XmlDocument::XmlDocument(std::string_view text, std::string_view file) : text_(text), file_(file) {
  if (std::ranges::count_if(text, [](char c) { return c == '<' || c == '='; }) > limits::kDocumentValues) {
    fail_at({file}, Status::limit, "too_large", "the XML has more than {} tags and attributes",
            limits::kDocumentValues);
  }
  const auto result = document_.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_trim_pcdata,
                                            pugi::encoding_utf8);
  if (result.status == pugi::status_out_of_memory) throw std::bad_alloc();
  if (!result) {
    fail_at(location_of(result.offset), Status::parse, "syntax", "the XML is cut off or damaged ({})",
            to_lower(result.description()));
  }
  NestingCheck check;
  if (!document_.traverse(check)) {
    fail_at(location(check.too_deep), Status::limit, "too_deep", "the XML nests more than {} deep", limits::kNesting);
  }
}

void XmlDocument::check_count(size_t count, pugi::xml_node node) const {
  if (count > limits::kDevicesPerMachine) check_device_count(static_cast<int64_t>(count), location(node));
}

Location XmlDocument::location_of(std::ptrdiff_t offset) const {
  return {file_, 1 + std::ranges::count(text_.substr(0, std::max<std::ptrdiff_t>(offset, 0)), '\n')};
}

pugi::xml_node next_inside(pugi::xml_node top, pugi::xml_node node) {
  if (node.first_child()) return node.first_child();
  while (node != top && !node.next_sibling()) node = node.parent();
  return node == top ? pugi::xml_node() : node.next_sibling();
}

}  // namespace accelplan
