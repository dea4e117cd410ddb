// Which part of each tensor is needed for given parts of others: the mappings of the nodes, followed backwards.
#pragma once

#include "infer/inference.h"
#include "ops/mapping.h"

namespace slicewise {

/// A window of step 1 for each axis.
using TensorPart = Windows;

enum class Purpose : std::uint8_t {
  Dependence,  ///< Just the elements that are read.
  Running,     ///< Enough for each node to run as it is: aligned to its stride, and never newly empty.
};

/// What one node does for the part that is wanted of it.
struct NodePart {
  /// Of each input. Absent for one that it reads whole; `unread` lists those that it can do without.
  SmallVector<std::optional<TensorPart>, 3> reads;
  SmallVector<std::size_t, 2> unread;
  /// Of each output, what the node gives when it runs on those. A count is unknown where it gives a margin too.
  SmallVector<TensorPart, 1> gives;
  std::optional<Mapping> mapping;
  /// The Gemm before this Reshape, if both run on a part of what was flattened for it. `reads` is then of that tensor.
  const Node* flat_product = nullptr;
};

class Needs {
 public:
  Needs(Inference& inference, Purpose purpose) : inference_(inference), purpose_(purpose) {}

  void require_whole(ValueId id);
  void require(ValueId id, TensorPart box);
  /// Follows what was required back through the main graph.
  void propagate();

  bool is_needed(ValueId id) const { return needs_.contains(id); }
  /// Null if all of it is needed, or none.
  const TensorPart* part_of(ValueId id) const;
  /// Null if the node runs on whole operands, or not at all.
  const NodePart* part_of(const Node& node) const;
  /// The first node that asked for all of this axis although only a part of its own result was wanted.
  const Node* widened_by(ValueId id, std::size_t axis) const;

  /// Whether a bound can be used. Where not, the whole axis is.
  std::function<bool(Dim)> is_usable = [](Dim) { return true; };
  /// Whether a node that picks a part of its input, and is wanted whole, needs only that part.
  std::function<bool(const Node&)> narrows = [](const Node&) { return true; };
  /// Whether a node may run on parts at all.
  std::function<bool(const Node&)> may_change = [](const Node&) { return true; };
  /// Whether Shape and Size can do without the elements of this tensor.
  std::function<bool(ValueId)> has_known_sizes = [](ValueId) { return true; };

 private:
  struct Need {
    std::optional<TensorPart> box;
    SmallVector<const Node*, 4> widened_by;
  };

  Shape shape_of(ValueId id) { return inference_.knowledge().current(id).shape; }
  Window settle(Window window, Dim size) const;
  void visit(const Node& node);
  bool require_rows_of_product(const Node& node);
  std::optional<NodePart> find_part(const Node& node);
  NodePart part_of_view(const Node& node);
  NodePart part_by_mapping(const Node& node, Op& op, Mapping mapping);
  Window follow_link(const Node& node, const Link& link, Window wanted, Dim size) const;
  void blame(const Node& node, const NodePart* part);

  Inference& inference_;
  Purpose purpose_;
  HashMap<ValueId, Need> needs_;
  HashMap<const Node*, NodePart> parts_;
};

/// The index that a Gather picks, if it is one scalar that depends on sizes alone.
std::optional<Dim> single_index(Op& op);
/// The smallest window of step 1 that holds this one.
Window bounding(const Window& window);

}  // namespace slicewise
