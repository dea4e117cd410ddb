// Many unrelated sizes broadcast together give the first of them that is not 1: a chain of selects, or a max if none
// can be 0. No shorter formula exists, and the cases of a proof multiply with each size, so searches leave these whole.
#pragma once

#include "dim/algebra/terms.h"

namespace slicewise {

/// The sizes of which `dim` is the first that is not 1. Just `dim` if it is no such chain.
Dims broadcast_operands(Dim dim);

/// Whether `size if size != 1 else rest` is a wide choice.
bool is_wide_broadcast(Dim size, Dim rest);
/// A chain, min or max of so many unrelated sizes that it is not taken apart.
bool is_wide_choice(const Atom& atom);
bool has_wide_choice(Dim dim);
bool has_wide_choice(const Clause& clause);

/// What `a` and `b` broadcast to, given that they do, if that is a wide choice.
std::optional<Dim> broadcast_widely(Dim a, Dim b);

}  // namespace slicewise
