// What was inferred, for people and for programs.
#pragma once

#include "infer/inference.h"
#include "rewrite/simplify.h"
#include "slicewise/model.h"

namespace slicewise::report {

/// How many of the tensors that nodes compute are exact. Constants are not counted.
struct Tally {
  std::size_t nodes = 0;
  std::size_t tensors = 0;
  std::size_t exact = 0;
  std::vector<std::pair<Cause, std::size_t>> causes;  ///< In graph order.
};

Tally tally(const Inferred& inferred);
/// An input as declared; any other value as inferred.
const Tensor& tensor_of(const Inferred& inferred, ValueId id);
TensorFacts facts_of(const Inferred& inferred, ValueId id);
Unknown unknown_of(const Inferred& inferred, Cause cause);
std::vector<Requirement> requirements_of(const Inferred& inferred);
std::vector<Requirement> exact_ranges_of(const Inferred& inferred);
/// The aliases that some input has, each with what it stands for.
std::vector<std::pair<std::string, std::string>> aliases_of(const Inferred& inferred);

using Rows = std::vector<std::pair<std::string, std::string>>;
/// A heading and two aligned columns; nothing if there are no rows.
std::string section(std::string_view heading, Rows rows, std::size_t most = 8);
Rows rows_of(std::span<const Requirement> requirements);

/// How one dim came about: each step's dim and the node or input that gave it, earliest first.
struct Derivation {
  Dim dim;
  Rows steps;
  Cause cause;
};
std::vector<Derivation> derive(const Inferred& inferred, ValueId id);
std::string explain(const Inferred& inferred, ValueId id);

std::string summary(const Inferred& inferred);
std::string summary(const rewrite::Outcome& outcome);
std::string show(Inference& inference, std::string_view pattern);

}  // namespace slicewise::report
