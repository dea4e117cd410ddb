// What the rules of operators with subgraphs need from whoever runs them.
#pragma once

#include "ops/tensor.h"

namespace slicewise {

class Engine {
 public:
  /// Runs a subgraph whose inputs are defined, and leaves its tensors in their shortest form.
  virtual void run_graph(const Graph& graph) = 0;
  /// Defines a body's inputs, as they hold for every iteration.
  virtual void define_inputs(const Graph& body, const std::vector<Tensor>& inputs) = 0;
  /// False once control flow has repeated so much that the rest is left unknown.
  virtual bool may_run_subgraphs() const = 0;
  /// A rank depends on this condition, so what follows the node is worth trying both ways.
  virtual void fork_on(const Condition& condition) = 0;
  /// A stored type, where it must be trusted. Dims that name no input symbols are unknown.
  virtual Tensor from_stored_type(const ValueType& type) = 0;

 protected:
  ~Engine() = default;
};

}  // namespace slicewise
