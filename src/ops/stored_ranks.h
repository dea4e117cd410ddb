// What onnxruntime can tell of a value before a run, from the model as it was stored. An empty stack depends on it.
#pragma once

#include "ops/knowledge.h"

namespace slicewise {

/// A constant, or an input of the model: a runtime knows it whatever is written.
bool is_evident(const Model& model, ValueId id);
/// A small tensor whose values come from other nodes, so that slicewise may know them where a runtime does not.
bool is_computed_size(const Knowledge& knowledge, ValueId id);

class StoredRanks {
 public:
  explicit StoredRanks(const Knowledge& knowledge) : knowledge_(knowledge) {}

  /// True only if onnxruntime works out the value's rank.
  bool knows(ValueId id, int depth = 0);

 private:
  bool passes_rank_on(const Node& node) const;

  const Knowledge& knowledge_;
  HashMap<ValueId, bool> known_;
};

}  // namespace slicewise
