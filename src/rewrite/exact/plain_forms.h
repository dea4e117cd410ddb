// Exact rewrites into the forms that accelerators accept.
#pragma once

#include "rewrite/rewrites.h"

namespace slicewise::rewrite {

// reshape_operands.cpp
bool keep_target_explicit(Rewriter& rw, const Node& node);
bool state_fixed_target(Rewriter& rw, const Node& node);
bool state_squeeze_axes(Rewriter& rw, const Node& node);

// reshapes.cpp
/// Drafts `source`, which has the shape `from` and may be a draft itself, with the shape `to`.
std::optional<ValueId> emit_reshaped(Rewriter& rw, ValueId source, Shape from, Shape to);

// scatters.cpp
bool assign_by_concat(Rewriter& rw, const Node& node);
/// Drafts a ScatterND that assigns a slice as the updates, between the slices of the data that stay.
std::optional<ValueId> emit_slice_assignment(Rewriter& rw, const Node& scatter);
/// The elements of constant indices, unless they are very many.
std::optional<std::vector<std::int64_t>> constant_indices_of(Rewriter& rw, ValueId id);

// sequences.cpp
bool read_through_sequence(Rewriter& rw, const Node& node);

}  // namespace slicewise::rewrite
