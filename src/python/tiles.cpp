// Dependences and tilings. What users call is in _depends.py and _tiles.py.
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/bindings.h"
#include "python/rules.h"
#include "slicewise/model.h"
#include "support/text.h"

namespace slicewise::python {
namespace {

using Shapes = decltype(TileOptions::shapes);

nb::object range_of(const InputPart::Axis& axis) {
  if (axis.is_whole) return nb::slice(nb::none(), nb::none(), nb::none());
  const nb::object bounds = export_dims(std::vector{axis.start, axis.stop});
  return nb::steal(PySlice_New(nb::object(bounds[0]).ptr(), nb::object(bounds[1]).ptr(), nullptr));
}

std::vector<nb::tuple> to_keys(const std::vector<Tile::Key>& keys) {
  std::vector<nb::tuple> tuples;
  for (const Tile::Key& key : keys) {
    nb::list ranges;
    for (const auto [start, stop] : key) ranges.append(nb::slice(start, stop));
    tuples.emplace_back(ranges);
  }
  return tuples;
}

void bind_dependence(nb::module_& module) {
  nb::class_<ReceptiveField>(module, "ReceptiveField", "The window of an input's axis that one element reads.")
      .def_ro("axis", &ReceptiveField::axis, "Of the input.")
      .def_ro("tensor_axis", &ReceptiveField::tensor_axis)
      .def_ro("size", &ReceptiveField::size)
      .def_ro("stride", &ReceptiveField::stride)
      .def_ro("upsampling", &ReceptiveField::upsampling, "The stride is divided by this.")
      .def_ro("padding", &ReceptiveField::padding)
      .def("__repr__", [](const ReceptiveField& self) {
        return text("<axis {}: size {}, stride {}/{}, padding {}>", self.axis, self.size, self.stride, self.upsampling,
                    self.padding);
      });
  nb::class_<InputPart::Axis>(module, "AxisPart")
      .def("range", range_of, nb::sig("def range(self) -> slice"))
      .def_ro("widened_by", &InputPart::Axis::widened_by);
  nb::class_<InputPart>(module, "InputPart")
      .def_ro("name", &InputPart::name)
      .def_ro("axes", &InputPart::axes)
      .def_ro("fields", &InputPart::fields);
  nb::class_<Dependence>(module, "Dependence")
      .def_ro("inputs", &Dependence::inputs)
      .def("summary", [](const Dependence& self) { return to_text(self); })
      .def("json", [](const Dependence& self) { return to_json(self); });
  module.def("depends", &Analysis::depends, nb::keep_alive<0, 1>());
}

}  // namespace

void bind_tiles(nb::module_& module) {
  bind_dependence(module);
  const auto keys = [](std::string_view name) { return text("def {}(self) -> list[tuple[slice, ...]]", name); };
  nb::class_<Tile>(module, "Tile")
      .def(
          "source", [](const Tile& self) { return to_keys(self.source); }, nb::sig(keys("source").c_str()))
      .def(
          "keep", [](const Tile& self) { return to_keys(self.keep); }, nb::sig(keys("keep").c_str()))
      .def("target", [](const Tile& self) { return to_keys(self.target); }, nb::sig(keys("target").c_str()));
  nb::class_<Tiling::Whole>(module, "Whole")
      .def_ro("name", &Tiling::Whole::name)
      .def_ro("shape", &Tiling::Whole::shape);
  nb::class_<Tiling>(module, "Tiling")
      .def_ro("inputs", &Tiling::inputs)
      .def_ro("outputs", &Tiling::outputs)
      .def_ro("tiles", &Tiling::tiles)
      .def("summary", [](const Tiling& self) { return to_text(self); })
      .def("json", [](const Tiling& self) { return to_json(self); });
  module.def("tiles", [](const Analysis& analysis, Shapes shapes, std::int64_t max_size) {
    return analysis.tiles({std::move(shapes), max_size});
  });
}

}  // namespace slicewise::python
