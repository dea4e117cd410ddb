// Keeps a model's stored assumptions true when its graph changes.
#pragma once

#include <functional>

#include "ir/graph.h"

namespace slicewise {

/// Keeps those that speak only of these tensors of the main graph and these input symbols.
void restrict_assumptions(Model& model, const std::function<bool(ValueId)>& keeps_tensor,
                          const std::function<bool(std::string_view)>& keeps_symbol);

/// Call it before the values get these names.
void rename_in_assumptions(Model& model, const HashMap<ValueId, std::string_view>& names);

}  // namespace slicewise
