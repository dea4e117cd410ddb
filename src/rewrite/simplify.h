// Removes slices and shape arithmetic that do nothing, while the model stays dynamic.
#pragma once

#include <functional>
#include <map>

#include "ir/graph.h"
#include "slicewise/options.h"
#include "slicewise/simplify_options.h"

namespace slicewise::rewrite {

using Counts = std::map<std::string, std::size_t, std::less<>>;

struct Outcome {
  Counts before;  ///< Nodes by operator, without Constant.
  Counts after;
  Counts applied;                                                ///< By rewrite.
  std::vector<std::pair<std::string, std::string>> not_lowered;  ///< Each node, and why.
};

/// Rewrites until nothing changes. Throws InputError for an unknown name, and ModelError if the model can never run.
Outcome simplify(Model& model, const Options& options, const SimplifyOptions& choices);

std::vector<std::string_view> rewrite_names();

}  // namespace slicewise::rewrite
