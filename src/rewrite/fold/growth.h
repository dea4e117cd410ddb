// How much folding may add to the file.
#pragma once

#include "rewrite/engine/rewriter.h"

namespace slicewise::rewrite {

/// The bytes of the constants that would go with this node, and with the unfolded nodes that only it reads.
std::int64_t freed_bytes(Rewriter& rw, const Node& node);
/// Why a fold may not add this many bytes in this many tensors. Empty if it may.
std::string_view refusal_to_grow(Rewriter& rw, std::int64_t growth, std::size_t tensors);
void note_growth(Rewriter& rw, std::int64_t growth);

}  // namespace slicewise::rewrite
