#include "python/rules.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "dim/algebra/context.h"
#include "support/text.h"

namespace slicewise::python {
namespace {

// Back from the shared symbols to those of the node's inputs.
Dim import_dim(nb::handle value, const Call& call) {
  if (value.is_none()) return Dim::unknown();
  const auto dim = to_dim(value, Names::Sizes);
  if (!dim) fail("its rule gave {}, which is no dim", nb::repr(value).c_str());
  Clause all;
  for (const auto& input : call.inputs) {
    if (!input) continue;
    for (const auto* dims : {&input->shape, &input->values}) {
      for (const Dim each : dims->value_or(std::vector<Dim>())) all.push_back({each});
    }
  }
  const Atoms symbols = symbols_of(all);
  return transform(*dim, [&](const Atom& atom) -> std::optional<Dim> {
    if (atom.kind != Kind::Symbol) return std::nullopt;
    const std::string& name = shared_symbols().context().info(atom).name;
    for (const Atom* symbol : symbols) {
      if (context_of(symbol->self)->info(*symbol).name == name) return symbol->self;
    }
    fail("its rule gave the name {}, which none of its inputs has", quote(name));
  });
}

}  // namespace

nb::object export_dims(const std::optional<std::vector<Dim>>& dims) {
  if (!dims) return nb::none();
  Dims shared;
  for (const Dim dim : *dims) shared.push_back(copy_into(shared_symbols().context(), dim));
  return to_python(shared);
}

Rule to_rule(nb::callable function) {
  // Rules are copied and dropped without the GIL, so the one reference is kept apart.
  const std::shared_ptr<PyObject> shared(function.release().ptr(), [](PyObject* object) {
    const nb::gil_scoped_acquire locked;
    Py_DECREF(object);
  });
  return [shared](const Call& call) {
    const nb::gil_scoped_acquire locked;
    nb::list inputs;
    for (const auto& input : call.inputs)
      inputs.append(
          input ? nb::object(nb::make_tuple(input->dtype, export_dims(input->shape), export_dims(input->values)))
                : nb::none());
    const nb::object answer = nb::handle(shared.get())(inputs, call.attributes, call.output_count);
    for (const nb::handle condition : answer[1]) call.require(not_equal(import_dim(condition, call), 0));
    std::vector<TensorType> results;
    for (const nb::handle output : answer[0]) {
      TensorType& result = results.emplace_back(TensorType{nb::cast<std::string>(output[0])});
      if (output[1].is_none()) continue;
      result.shape.emplace();
      for (const nb::handle dim : output[1]) result.shape->push_back(import_dim(dim, call));
    }
    return results;
  };
}

}  // namespace slicewise::python
