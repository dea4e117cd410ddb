// Who still needs each value, kept exact while nodes are replaced, with a way back.
#pragma once

#include "ir/graph.h"

namespace slicewise::rewrite {

/// Graphs that are rewritten together: the main graph, or the bodies of all functions.
using Roots = std::span<Graph* const>;

class Uses {
 public:
  Uses(const Model& model, Roots roots);

  /// The value that has taken this one's place.
  ValueId resolve(ValueId id) const;
  std::uint32_t count(ValueId id) const { return values_[id].uses; }
  bool is_output(ValueId id) const { return values_[id].is_output; }
  /// A constant is there for the asking, even when nothing reads it.
  bool is_available(ValueId id) const;
  bool is_removed(const Node& node) const { return nodes_[node.id].removed; }

  /// A guard can fail on inputs that the nodes before it accept, so it must stay.
  void mark_guard(const Node& node) { nodes_[node.id].is_guard = true; }
  bool is_guard(const Node& node) const { return nodes_[node.id].is_guard; }
  void mark_output(ValueId id) { values_[id].is_output = true; }
  void unmark_output(ValueId id) { values_[id].is_output = false; }
  void grow();

  /// Starts a change that `undo` can take back.
  void begin();
  void acquire(ValueId id) { change(id).uses += 1; }
  /// Also removes each node that nothing needs any more.
  void remove(const Node& node);
  void redirect(ValueId from, ValueId to);
  std::size_t removed_count() const { return removed_.size(); }
  bool removed_a_guard() const;
  void undo();

 private:
  struct ValueState {
    std::uint32_t uses = 0;
    ValueId replacement = kAbsent;
    bool is_output = false;
  };
  struct NodeState {
    bool removed = false;
    bool is_guard = false;
  };

  ValueState& change(ValueId id);
  void drop_use(ValueId id);
  void remove_from(std::size_t first);

  const Model& model_;
  std::vector<ValueState> values_;
  std::vector<NodeState> nodes_;
  std::vector<std::pair<ValueId, ValueState>> trail_;
  std::vector<const Node*> removed_;
};

}  // namespace slicewise::rewrite
