// Which nodes write and read each tensor, in the graphs that can run.
#pragma once

#include "infer/inferred.h"
#include "slicewise/facts.h"

namespace slicewise {

class Wiring {
 public:
  explicit Wiring(const Inferred& inferred);

  std::vector<NodeFacts> nodes() const;
  std::optional<NodeFacts> producer(ValueId id) const;
  std::vector<NodeFacts> consumers(ValueId id) const;

 private:
  NodeFacts facts_of(const Node& node) const;

  const Model& model_;
  std::vector<const Node*> nodes_;
  std::vector<std::size_t> indices_;                    // Into `nodes_`, by node id.
  std::vector<SmallVector<const Node*, 2>> consumers_;  // By value id.
};

}  // namespace slicewise
