#include <nanobind/stl/string_view.h>

#include "python/bindings.h"
#include "slicewise/error.h"
#include "slicewise/version.h"

NB_MODULE(_core, module) {
  using namespace slicewise;
  using namespace slicewise::python;
  module.attr("version") = version();
  const nb::exception<Error> error(module, "Error", PyExc_ValueError);
  const nb::exception<InputError> input_error(module, "InputError", error);
  const nb::exception<ModelError> model_error(module, "ModelError", error);
  bind_dims(module);
  bind_slices(module);
  bind_model(module);
  bind_cost(module);
  bind_tiles(module);
}
