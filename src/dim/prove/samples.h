// Expressions evaluated at fixed trial points. One point that breaks a claim saves a search for its proof.
// Samples only ever rule out: nothing is believed because they agree.
#pragma once

#include "dim/algebra/terms.h"

namespace slicewise {

/// An atom given other values, to try an edit before building it.
struct Trial {
  const Atom* atom = nullptr;
  Samples values{};
};

Samples sample(Dim dim, const Trial* trial = nullptr);
Lanes lanes_where(const Condition& condition);
Lanes lanes_equal(const Samples& a, const Samples& b);
/// The points at which the facts about these symbols hold.
Lanes live_lanes(const Atoms& symbols);

}  // namespace slicewise
