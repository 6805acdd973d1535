#pragma once

#include <pugixml.hpp>
#include <string_view>

#include "base/error.hpp"

namespace accelplan {

// A parsed XML document, within the limit on nesting. `text` must outlive it.
class XmlDocument {
 public:
  XmlDocument(std::string_view text, std::string_view file);

  pugi::xml_node root() const { return document_.document_element(); }
  // Counts the lines before the node, so it is for errors.
  Location location(pugi::xml_node node) const { return location_of(node.offset_debug()); }

  // Refuses more devices, or NICs, than a machine may have.
  void check_count(size_t count, pugi::xml_node node) const;

 private:
  Location location_of(std::ptrdiff_t offset) const;

  std::string_view text_, file_;
  pugi::xml_document document_;
};

// Empty when the node lacks it.
inline std::string_view attribute(pugi::xml_node node, const char *name) { return node.attribute(name).value(); }

// The node after `node` in the order written, among those inside `top`.
pugi::xml_node next_inside(pugi::xml_node top, pugi::xml_node node);

}  // namespace accelplan
