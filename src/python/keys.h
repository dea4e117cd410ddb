// NumPy's basic indices, from Python objects.
#pragma once

#include "python/dims.h"
#include "slicewise/slice.h"
#include "support/containers.h"

namespace slicewise::python {

using Items = SmallVector<SliceItem, 8>;

/// The name of an array's element type, in its library's words.
std::string dtype_of(nb::handle array);

/// From an int, a slice, `...`, None, or a tuple of them. Raises TypeError for an advanced index.
void read_key(nb::handle key, Items& items);

}  // namespace slicewise::python
