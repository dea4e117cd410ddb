// Running a subgraph, for the operators that have one.
#pragma once

#include "ops/op.h"

namespace slicewise::rules {

using Tensors = std::vector<Tensor>;

void check_ports(const Op& op, const Graph& graph, std::size_t inputs, std::size_t outputs);
/// Runs a subgraph whose inputs are defined, and returns its outputs.
Tensors run_subgraph(Op& op, const Graph& graph);

/// Runs a body as one of any number of iterations. `inspect` sees its outputs while its facts still hold.
/// False if it must fail.
bool run_iteration(Op& op, const Graph& body, const Tensors& inputs,
                   const std::function<void(const Tensors&)>& inspect);

/// Whether the dim may differ between the iterations of `body`.
bool varies(const Knowledge& knowledge, const Graph& body, Dim dim);
/// The tensor without values, and with each dim that may differ between iterations unknown.
Tensor forget_iteration(Knowledge& knowledge, const Graph& body, const Tensor& tensor);
/// Only the element type that a subgraph declares for an output.
Tensor declared_output(Op& op, const Graph& graph, std::size_t i);

}  // namespace slicewise::rules
