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
  /// The nodes that have the value as an operand, each once. Empty if they are very many.
  SmallVector<const Node*> readers(ValueId id) const;
  void note_reader(const Node& node);

  void mark_visited(const Node& node) { nodes_[node.id].visited = true; }
  bool is_visited(const Node& node) const { return nodes_[node.id].visited; }

  /// A guard can fail on inputs that the nodes before it accept, so it must stay.
  void mark_guard(const Node& node) { nodes_[node.id].is_guard = true; }
  bool is_guard(const Node& node) const { return nodes_[node.id].is_guard; }
  void mark_output(ValueId id) { values_[id].is_output = true; }
  void unmark_output(ValueId id) { values_[id].is_output = false; }
  void grow();

  /// Starts a change that `undo` can take back.
  void begin();
  void acquire(ValueId id) { change(id).uses += 1; }
  /// The value's producer stays, even if nothing needs it.
  void release(ValueId id) { change(id).uses -= 1; }
  /// Also removes each node that nothing needs any more.
  void remove(const Node& node);
  void redirect(ValueId from, ValueId to);
  /// Since `begin`.
  std::span<const Node* const> removed() const { return removed_; }
  void undo();

 private:
  struct ValueState {
    std::uint32_t uses = 0;
    ValueId replacement = kAbsent;
    std::uint32_t last_read = 0;  ///< In `reads_`.
    bool is_output = false;
  };
  struct NodeState {
    bool removed = false;
    bool is_guard = false;
    bool visited = false;
  };
  /// A list for each value. It only grows, so some of its nodes may read another value by now.
  struct Read {
    const Node* node = nullptr;
    std::uint32_t earlier = 0;
  };

  ValueState& change(ValueId id);
  void add_read(ValueId id, const Node& node);
  void drop_use(ValueId id);
  void remove_from(std::size_t first);

  const Model& model_;
  std::vector<ValueState> values_;
  std::vector<NodeState> nodes_;
  std::vector<Read> reads_{1};
  std::vector<std::pair<ValueId, ValueState>> trail_;
  std::vector<const Node*> removed_;
};

}  // namespace slicewise::rewrite
