// Whether the items along an input axis stay apart, so that each result is what its item would give alone.
#pragma once

#include "infer/inference.h"
#include "ops/mapping.h"

namespace slicewise {

struct BatchAxis {
  ValueId input;
  std::size_t axis;
};

struct ItemTrace {
  /// An operand that holds the same for every item, once for each.
  struct Repeated {
    std::size_t input;
    BatchPlace place;
  };
  struct Stop {
    const Node* node;
    std::string why;
    bool mixes;  ///< Otherwise it only could not be proven not to.
  };

  HashMap<ValueId, BatchPlace> places;
  HashMap<const Node*, SmallVector<Repeated, 1>> repeated;
  /// The first node at which the proof ends.
  std::optional<Stop> stop;
};

/// Follows the items through the main graph. Each of the axes must have `count` of them.
ItemTrace trace_items(Inference& inference, std::span<const BatchAxis> axes, Dim count);

/// Reads "NAME:AXIS" for some of the ports. An axis of "none" gives nothing. Throws InputError.
HashMap<ValueId, std::optional<std::size_t>> read_axes(const Inferred& inferred, std::span<const std::string> texts,
                                                       std::span<const Port> ports);

}  // namespace slicewise
