// Which axis of a node's inputs runs with which of its outputs, for following one axis through a model.
#pragma once

#include "ops/mapping.h"

namespace slicewise {

struct AxisLink {
  std::size_t input = 0;
  std::size_t from_axis = 0;
  std::size_t output = 0;
  std::size_t to_axis = 0;
  Link link{};
  bool broadcasts = false;
  /// Of a Pad that mirrors or repeats: how many elements it may also read from the start and from the end.
  Dim head = 0;
  Dim tail = 0;
};

/// The node's mapping, and the links of a strided window that pads itself. Those hold at the present sizes only, so
/// the node cannot run on just any part.
std::optional<Mapping> find_reading(Op& op);

/// An input's axis that is not listed is read whole.
std::vector<AxisLink> axis_links(Op& op, const Mapping& mapping);

/// Between the outermost axes of a group that a Reshape regroups, given the volumes inside them, which are positive.
Link regrouping_link(std::int64_t from_inner, std::int64_t to_inner);

/// How many indices of one axis there are for each of another, in lowest terms.
struct AxisScale {
  std::int64_t up = 1;
  std::int64_t down = 1;

  /// Nothing if it is no positive fraction of reasonable terms.
  std::optional<AxisScale> times(Dim numerator, Dim denominator) const;
  /// For a multiple of `down`.
  std::int64_t of(std::int64_t length) const { return length / down * up; }
  friend bool operator==(const AxisScale&, const AxisScale&) = default;
};

}  // namespace slicewise
