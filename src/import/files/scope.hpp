#pragma once

#include "import/files/finder.hpp"

namespace accelplan {

// What the objects around a place in a YAML document say of the jobs there.
struct ManifestScope : Surroundings {
  bool is_compose = false;
  // Of a chart or an operator that writes the command itself.
  std::string start, model;
  Words flags;
};

// What an object's own keys say that those below it do not inherit.
struct OwnKeys {
  bool starts_engine = false, is_container = false, is_unused = false;
};

// Applies the rules for its keys. Empty when none changes the scope.
std::optional<ManifestScope> scope_within(Node object, const ManifestScope &outer, JobFinder &finder, OwnKeys &own);

// A scalar with its variables filled in, as compose or Kubernetes would.
std::string filled_text(Node scalar, const ManifestScope &scope, JobFinder &finder);
// A list's items, or the words of a text.
Words filled_words(Node node, const ManifestScope &scope, JobFinder &finder);

inline bool is_scalar(Node node) { return node && !node.is(NodeKind::list) && !node.is(NodeKind::object); }
// Empty unless the node is an object with a scalar at that key.
inline std::string_view text_at(Node object, std::string_view key) {
  return object.is(NodeKind::object) && is_scalar(object[key]) ? object[key].text() : "";
}

}  // namespace accelplan
