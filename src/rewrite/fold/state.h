// What folding remembers between nodes.
#pragma once

#include "ops/evaluate/evaluate.h"

namespace slicewise::rewrite {

/// For the whole model.
struct FoldSpending {
  evaluate::Spending evaluation;
  /// The bytes that folding has added to the file. Absent until the first fold.
  std::optional<std::int64_t> growth;
};

/// A node that reads only constants, but was not folded. A later node may make something smaller of its results.
struct UnfoldedNode {
  int depth = 1;  ///< The longest chain of such nodes that ends here.
  /// Its last evaluation, if it has had one.
  evaluate::Literals operands;
  evaluate::Literals results;
};

/// For one pass.
using UnfoldedNodes = HashMap<const Node*, UnfoldedNode>;

}  // namespace slicewise::rewrite
