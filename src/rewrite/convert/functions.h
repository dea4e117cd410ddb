// Local functions under conversion: what their calls show of them, and a way back if one has no spelling.
#pragma once

#include "ops/knowledge.h"

namespace slicewise::convert {

/// Gives each value in a function the type and rank that it has in all calls.
void learn_from_calls(const Model& model, Knowledge& knowledge);

/// The functions' bodies as they are now.
class FunctionBackup {
 public:
  explicit FunctionBackup(Model& model);
  void restore() const;

 private:
  Model& model_;
  std::vector<std::pair<Graph*, Graph>> graphs_;
  std::vector<std::pair<Node*, Node>> nodes_;
};

}  // namespace slicewise::convert
