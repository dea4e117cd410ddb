// The engine's results as the public types.
#pragma once

#include "infer/inferred.h"
#include "slicewise/reports.h"

namespace slicewise {

/// How many of the tensors that nodes compute are exact, and why the others are not.
struct Tally {
  Overview::Counts counts;
  std::vector<std::pair<Cause, std::size_t>> causes;  ///< In graph order, each with its number of tensors.
};
Tally tally(const Inferred& inferred);

/// An input as declared; any other value as inferred.
const Tensor& tensor_of(const Inferred& inferred, ValueId id);
/// Leaves `unknown` out, which takes time to word.
TensorView outline_of(const Inferred& inferred, ValueId id, const Tensor& tensor);
TensorView view_of(const Inferred& inferred, ValueId id, const Tensor& tensor);
TensorView view_of(const Inferred& inferred, ValueId id);
TensorFacts facts_of(const Inferred& inferred, ValueId id);

std::vector<Requirement> requirements_of(const Inferred& inferred);
std::vector<Requirement> exact_ranges_of(const Inferred& inferred);
std::vector<Overview::Assumption> assumptions_of(const Inferred& inferred);
Overview overview_of(const Inferred& inferred, std::vector<Requirement> requirements);

}  // namespace slicewise
