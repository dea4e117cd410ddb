// Local functions under conversion: what their calls show of them, and what becomes of one that has no one spelling.
#pragma once

#include "ops/knowledge.h"

namespace slicewise::convert {

/// Gives each value in a function the type and rank that it has in all calls.
void learn_from_calls(const Model& model, Knowledge& knowledge);

/// Puts these functions' nodes in the place of each call, and so too those of functions that call them.
void inline_functions(Model& model, HashSet<const Graph*> bodies);

}  // namespace slicewise::convert
