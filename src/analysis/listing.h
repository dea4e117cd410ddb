// The graph line by line, with small constants and the bounds of slices worked out.
#pragma once

#include "infer/inference.h"
#include "slicewise/reports.h"

namespace slicewise {

/// A pattern keeps only the inputs and nodes that match it.
void list_graph(Inference& inference, std::string_view pattern, const std::function<void(const ListingLine&)>& visit);

}  // namespace slicewise
