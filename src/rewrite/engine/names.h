// Names for new values, and for those that would hide or repeat another.
#pragma once

#include "ir/graph.h"

namespace slicewise::rewrite {

/// Afterwards every value has a name, and no value in its graph or in one around it has the same.
void settle_names(Model& model, Graph& root);

/// Whether the node, or one of its outputs, has this name.
bool is_named(const Model& model, const Node& node, std::string_view name);

}  // namespace slicewise::rewrite
