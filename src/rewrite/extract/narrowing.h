// Rewrites the main graph so that each node computes only the part that is needed of it.
#pragma once

#include "analysis/needs.h"
#include "rewrite/engine/builder.h"

namespace slicewise::rewrite {

class Narrower {
 public:
  Narrower(Model& model, Inference& inference);

  /// Says what is wanted before `run`.
  Needs needs;
  Builder builder;

  /// Nodes that nothing needs are left out.
  void run();
  /// Afterwards: a part of an old value, within what was required of it. The windows step forwards.
  ValueId take(ValueId id, std::span<const Window> windows);
  ValueId take_whole(ValueId id);

 private:
  /// A new value that holds a part of an old one.
  struct Held {
    ValueId id;
    TensorPart box;
  };

  Shape shape_of(ValueId id) { return inference_.knowledge().current(id).shape; }
  void keep(Node& node);
  void narrow(const Node& node, const NodePart& part);
  void narrow_pick(const Node& node);
  void narrow_flat_product(const Node& reshape, const NodePart& part);
  void pad_exactly(const Node& node, NodePart& part, Node& copy);
  void hold(ValueId old, ValueId id, const TensorPart& box);

  Model& model_;
  Inference& inference_;
  HashMap<ValueId, Held> held_;
};

}  // namespace slicewise::rewrite
