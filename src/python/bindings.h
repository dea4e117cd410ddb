// The parts of the extension module.
#pragma once

#include <nanobind/nanobind.h>

namespace slicewise::python {

namespace nb = nanobind;

void bind_dims(nb::module_& module);
void bind_slices(nb::module_& module);
void bind_model(nb::module_& module);
void bind_cost(nb::module_& module);
void bind_tiles(nb::module_& module);

}  // namespace slicewise::python
