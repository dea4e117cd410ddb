// Gives a model fewer nodes and the same outputs, while it stays dynamic.
#pragma once

#include "ir/graph.h"
#include "slicewise/options.h"
#include "slicewise/reports.h"
#include "slicewise/simplify_options.h"

namespace slicewise::rewrite {

using Outcome = SimplifyReport;
using Counts = Outcome::Counts;

/// Rewrites until nothing changes. Throws InputError for an unknown name, and ModelError if the model can never run.
Outcome simplify(Model& model, const Options& options, const SimplifyOptions& choices);

/// Only drops the nodes and constants that no output needs, and settles the names.
void remove_unused_parts(Model& model);

std::vector<std::string_view> rewrite_names();

}  // namespace slicewise::rewrite
