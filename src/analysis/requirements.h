// The conditions on the input symbols that the model needs in order to run.
#pragma once

#include "infer/inferred.h"

namespace slicewise {

struct Demand {
  Clause clause;  ///< Over the symbols given to `find_requirements`.
  const Node* node = nullptr;
};

/// A short list from which every learned fact about the inputs follows, given the assumptions.
/// It is written over `symbols`, which must know no facts, so that each requirement stands on its own.
std::vector<Demand> find_requirements(const Inferred& inferred, Symbols& symbols);

/// The requirements and the assumptions together: all that sizes must meet.
std::vector<Clause> find_constraints(const Inferred& inferred, std::span<const Demand> demands, Symbols& symbols);

/// The ranges within which sizes that pass through int32 or floats are exact, without those that others imply.
std::vector<std::pair<ExactRange, const Node*>> find_exact_ranges(const Inferred& inferred);

}  // namespace slicewise
