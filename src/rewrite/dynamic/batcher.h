// Makes a graph compute for a whole batch what it computed for one item.
//
// A batched value is the item's tensor with the batch merged into one axis. Any place for it is right, so nothing is
// guessed: each node takes the label along which it needs the fewest moves, and a Reshape costs nothing.
#pragma once

#include "rewrite/dynamic/dynamic.h"
#include "rewrite/engine/builder.h"

namespace slicewise::rewrite {

struct Batched {
  ValueId id = kAbsent;
  Dims shape;  ///< Of one item. It may be any view of the original's.
  BatchPlace place;
};

/// How one node runs on the batch.
struct BatchPlan {
  /// An operand as the node needs it. Without a place, all items share it as it is.
  struct Operand {
    Dims shape;
    std::optional<BatchPlace> place;
  };

  SmallVector<Operand, 3> inputs;
  SmallVector<Operand, 1> outputs;
  bool adds_axis = false;
  int cost = 0;
};

class Batcher {
 public:
  Batcher(Model& model, const Options& options, const BatchRequest& request, TransformReport& report);
  void run();

 private:
  // In batcher.cpp: values, and the walk.
  Shape shape_of(ValueId id) { return inference_.knowledge().current(id).shape; }
  bool has_plain_shape(ValueId id);
  void mark_varying(const Graph& graph);
  bool reads_varying(const Node& node) const;
  /// Why the node cannot be batched. Empty if it can.
  std::string obstacle(const Node& node, const Graph& graph);
  void batch_graph(Graph& graph);
  void batch_node(Node& node, const Graph& graph);
  /// Whether the node is a Shape or Size that gives the same for every item, though its operand varies.
  bool measures_item(const Node& node);
  void spell_measure(const Node& node);
  void rewrite_node(Node& node, const Graph& graph);
  void batch_output(Port& output);
  /// The value for the whole batch in this layout. One that all items share is repeated.
  ValueId arrange(ValueId id, Shape shape, BatchPlace place);
  ValueId move_items(const Batched& from, Shape shape, BatchPlace place);
  Dims with_batch(Shape shape, std::size_t axis) const;
  /// [batch, ...the item's shape]
  ValueId stack(ValueId id);
  void set_stacked(ValueId original, ValueId stacked);

  // In batch_nodes.cpp: nodes with a mapping.
  std::optional<BatchPlan> plan_node(const Node& node, const Mapping& mapping);
  std::optional<BatchPlan> plan_on_label(const Node& node, const Mapping& mapping, Label label, Dim inner);
  std::optional<BatchPlan> plan_on_new_axis(const Node& node, const Mapping& mapping);
  int cost_of(ValueId id, const BatchPlan::Operand& operand);
  void apply(const Node& node, const Graph& graph, const Mapping& mapping, const BatchPlan& plan);
  void adapt_to_new_axis(Node& copy, Op& op, const Mapping& mapping);
  void adapt_slice(Node& copy, Op& op, const BatchPlan& plan);
  void batch_gather(const Node& node, const Graph& graph);

  // In batch_loops.cpp: control flow, and the Loop over the items.
  void mark_varying_in_loop(const Node& loop);
  std::string obstacle_in_subgraphs(const Node& node);
  void batch_subgraphs(Node& node);
  void loop_over_items(std::span<Node* const> nodes);

  Model& model_;
  const BatchRequest& request_;
  TransformReport& report_;
  Inference inference_;
  Builder builder_;
  Dim count_;
  HashSet<ValueId> varying_;  ///< They may differ from item to item.
  HashMap<ValueId, Batched> batched_;
  HashSet<ValueId> sequences_;  ///< Outputs whose items may differ in shape, each as a sequence of them.
};

}  // namespace slicewise::rewrite
