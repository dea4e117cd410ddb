// Connected nodes that could all work in another layout. A change of layout wraps the region in views, which then
// cancel against those that were there.
#pragma once

#include "rewrite/engine/rewriter.h"

namespace slicewise::rewrite {

struct Region {
  std::vector<const Node*> nodes;
  std::vector<ValueId> entries;  ///< What they read from outside, other than constants.
  std::vector<ValueId> exits;    ///< What they give to other nodes or to the graph's outputs.
  HashSet<const Node*> members;
};

/// The operands that have the region's layout; empty for a node that cannot change its layout.
using LaidOut = std::function<SmallVector<std::size_t>(const Node&)>;
/// Adds a node that gives the value in the other layout.
using Convert = std::function<ValueId(ValueId)>;

std::vector<Region> find_regions(Rewriter& rw, const Graph& graph, const LaidOut& laid_out);
/// The readers that are no part of the region, with null for each use that is not a plain node's.
SmallVector<const Node*> outside_readers(Rewriter& rw, const Region& region, ValueId id);

/// Converts every operand with the layout, constants too, by `enter`. Each exit gets its old layout back from a node
/// that `leave` drafts for the new value and the old.
void wrap_region(Rewriter& rw, const Region& region, const LaidOut& laid_out, const Convert& enter,
                 const std::function<ValueId(ValueId fresh, ValueId old)>& leave);

}  // namespace slicewise::rewrite
