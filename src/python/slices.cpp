// slicewise.Slice.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "dim/algebra/context.h"
#include "python/bindings.h"
#include "python/keys.h"
#include "slice/dialects/dialect.h"

namespace slicewise::python {
namespace {

using namespace nb::literals;

constexpr std::string_view kShape = "shape: collections.abc.Iterable[int | Dim | str]";
constexpr std::string_view kAssume = "assume: str | collections.abc.Iterable[str] | None = None";

Slice to_slice(nb::handle key) {
  if (nb::isinstance<Slice>(key)) return nb::cast<Slice>(key);
  if (nb::isinstance<nb::str>(key)) return Slice::parse(nb::cast<std::string_view>(key), shared_symbols());
  Items items;
  read_key(key, items);
  return std::vector(items.begin(), items.end());
}

// With `may_be_none`, None is an unknown dim.
Dims to_dims(nb::handle values, std::string_view what, Names names = Names::Sizes, bool may_be_none = false) {
  if (nb::isinstance<nb::str>(values)) throw nb::type_error(text("{} is a list of dims, not one text", what).c_str());
  Dims dims;
  for (const nb::handle value : values) {
    const auto dim = value.is_none() && may_be_none ? Dim::unknown() : to_dim(value, names);
    if (!dim)
      throw nb::type_error(text("{} holds integers, Dims or dim text, not {}", what, nb::repr(value).c_str()).c_str());
    dims.push_back(*dim);
  }
  return dims;
}

// A shape, with the caller's assumptions in force while it lives.
class Query {
 public:
  Query(Dims dims, nb::handle assume, std::span<const Slice* const> slices) : shape(std::move(dims)) {
    if (assume.is_none()) return;
    // Collected first: iterating runs Python code, which must not see the assumptions.
    const nb::list texts = nb::isinstance<nb::str>(assume) ? nb::list(nb::make_tuple(assume)) : nb::list(assume);
    scope_.emplace(shared_symbols().context().facts);
    for (const nb::handle source : texts)
      assume_for(shared_symbols(), nb::cast<std::string_view>(source), shape, slices);
  }

  Dims shape;

 private:
  std::optional<Facts::Scope> scope_;
};

// Binds `ask(selection)` as a method that takes a shape and assumptions.
template <class Ask>
void def_question(nb::class_<Slice>& type, const std::string& name, std::string_view returns, const char* doc,
                  Ask ask) {
  const std::string signature = text("def {}(self, {}, {}) -> {}", name, kShape, kAssume, returns);
  type.def(
      name.c_str(),
      [ask](const Slice& self, nb::handle shape, nb::handle assume) {
        const Query query(to_dims(shape, "shape"), assume, std::array{&self});
        return ask(self.on(query.shape));
      },
      "shape"_a, "assume"_a = nb::none(), nb::sig(signature.c_str()), doc);
}

template <class Ask>
void def_comparison(nb::class_<Slice>& type, const char* name, std::string_view returns, const char* doc, Ask ask) {
  const std::string signature = text("def {}(self, other: object, {}, {}) -> {}", name, kShape, kAssume, returns);
  type.def(
      name,
      [ask](const Slice& self, nb::handle key, nb::handle shape, nb::handle assume) {
        const Slice other = to_slice(key);
        const Query query(to_dims(shape, "shape"), assume, std::array{&self, &other});
        return ask(self.on(query.shape), other);
      },
      "other"_a.none(), "shape"_a, "assume"_a = nb::none(), nb::sig(signature.c_str()), doc);
}

nb::object to_python(const Argument::Value& value) {
  if (const auto* dim = std::get_if<Dim>(&value)) return python::to_python(*dim);
  if (const auto* list = std::get_if<std::vector<Dim>>(&value)) return nb::list(python::to_python(*list));
  const auto* word = std::get_if<std::string>(&value);
  return word != nullptr ? nb::cast(*word) : nb::none();
}

nb::dict to_python(const std::vector<Argument>& arguments) {
  nb::dict dict;
  for (const auto& [name, value] : arguments) dict[name.c_str()] = to_python(value);
  return dict;
}

Argument to_argument(std::string name, nb::handle value) {
  if (value.is_none()) return {name, {}};
  if (nb::isinstance<nb::str>(value) && (name == "runtime" || name == "slice_mode"))
    return {name, nb::cast<std::string>(value)};
  const bool is_list = !nb::isinstance<nb::str>(value) && nb::hasattr(value, "__iter__") &&
                       nb::cast<int>(nb::getattr(value, "ndim", nb::int_(1))) > 0;
  const Dims dims = to_dims(is_list ? nb::borrow(value) : nb::object(nb::make_tuple(value)), name,
                            name == "shape" ? Names::Sizes : Names::Integers);
  return {name, is_list ? Argument::Value(std::vector(dims.begin(), dims.end())) : dims[0]};
}

std::string reader_signature(const dialects::Dialect& dialect, const std::string& name) {
  const std::string parameters = join(dialects::parameters_of(dialect), ", ", [](const dialects::Parameter& p) {
    const std::string_view kind = p.name.ends_with("sections")
                                      ? "int | Dim | str | collections.abc.Iterable[int | Dim | str]"
                                      : (p.is_list ? "collections.abc.Iterable[int | Dim | str]" : "int | Dim | str");
    return text("{}: {}{}{}{}", p.name, kind, p.fallback == "None" ? " | None" : "", p.fallback ? " = " : "",
                p.fallback.value_or(""));
  });
  const bool has_pieces = dialect.read_pieces != nullptr;
  return text("def {}({}{}{}) -> {}", name, parameters, has_pieces ? ", *, " : "", has_pieces ? kAssume : "",
              has_pieces ? "list[Slice]" : "Slice");
}

void def_dialect(nb::class_<Slice>& type, const dialects::Dialect& dialect) {
  if (dialect.write != nullptr) {
    def_question(type, text("to_{}", dialect.name), "list[Operation]", "The operators that do the same, in order.",
                 [&dialect](const Selection& selection) { return selection.to(dialect.name); });
  }
  if (dialect.parameters.empty()) return;
  const std::string name = text("from_{}", dialect.name);
  type.def_static(
      name.c_str(),
      [&dialect](const nb::args& positional, const nb::kwargs& named) {
        const auto parameters = dialects::parameters_of(dialect);
        std::vector<Argument> arguments;
        for (const nb::handle value : positional) {
          arguments.push_back(to_argument(
              arguments.size() < parameters.size() ? std::string(parameters[arguments.size()].name) : "", value));
        }
        const nb::object assume = dialect.read_pieces != nullptr ? named.attr("pop")("assume", nb::none()) : nb::none();
        for (const auto [key, value] : named) arguments.push_back(to_argument(nb::cast<std::string>(key), value));
        const Query query(Dims(dialects::Arguments(arguments).list("shape")), assume, {});
        std::vector<Slice> slices = Slice::pieces_from(dialect.name, std::move(arguments));
        return dialect.read_pieces != nullptr ? nb::cast(std::move(slices)) : nb::cast(std::move(slices[0]));
      },
      nb::sig(reader_signature(dialect, name).c_str()),
      "Reads this dialect, with the framework's own parameter names.");
}

nb::tuple to_key(const Slice& slice) {
  nb::list key;
  const auto bound = [](const std::optional<Dim>& dim) { return dim ? python::to_python(*dim) : nb::none(); };
  for (const SliceItem& item : slice.items()) {
    if (item.kind == SliceItem::Kind::NewAxis && item.stop)
      fail("no single key adds an axis and empties it; use to_numpy");
    if (item.kind == SliceItem::Kind::Range) {
      key.append(nb::slice(bound(item.start), bound(item.stop), item.step == 1 ? nb::none() : bound(item.step)));
    } else {
      key.append(bound(item.start));
    }
  }
  return nb::tuple(key);
}

void bind_operation(nb::module_& module) {
  const auto argument = [](const Operation& self, std::string_view name) {
    const auto found = std::ranges::find(self.arguments, name, &Argument::name);
    if (found == self.arguments.end())
      throw nb::attribute_error(text("{} has no argument {}", self.name, quote(name)).c_str());
    return to_python(found->value);
  };
  nb::class_<Operation>(module, "Operation", "One operator of a framework. Each argument is also an attribute.")
      .def_ro("name", &Operation::name)
      .def_prop_ro(
          "arguments", [](const Operation& self) { return to_python(self.arguments); },
          nb::for_getter(nb::sig("def arguments(self, /) -> dict[str, typing.Any]")))
      .def("__getattr__", argument, nb::sig("def __getattr__(self, name: str, /) -> typing.Any"))
      .def("__repr__", [](const Operation& self) { return to_string(self); });
}

void bind_partial_knowledge(nb::module_& module, nb::class_<Slice>& type) {
  nb::class_<InputFacts>(module, "InputFacts",
                         "What an output's shape says of the input's. None is unknown, or no limit.")
      .def_ro("shape", &InputFacts::shape)
      .def_ro("least", &InputFacts::least)
      .def_ro("most", &InputFacts::most)
      .def("__repr__", [](nb::handle self) {
        return nb::str("InputFacts(shape={}, least={}, most={})")
            .format(self.attr("shape"), self.attr("least"), self.attr("most"));
      });
  type.def(
      "infer_input",
      [](const Slice& self, nb::handle shape, nb::handle assume) {
        const Query query(to_dims(shape, "output_shape", Names::Sizes, true), assume, std::array{&self});
        return self.input_from(query.shape, shared_symbols());
      },
      "output_shape"_a, "assume"_a = nb::none(), "The input's rank, its unsliced dims, and bounds on the others.");
  type.def(
      "infer_output",
      [](const Slice& self, nb::object dtype, nb::handle shape, nb::handle assume) {
        if (shape.is_none()) return nb::make_tuple(dtype, nb::none());
        Query query(to_dims(shape, "shape", Names::Sizes, true), assume, std::array{&self});
        return nb::make_tuple(dtype, python::to_python(self.output_from(query.shape, shared_symbols())));
      },
      "dtype"_a.none(), "shape"_a = nb::none(), "assume"_a = nb::none(),
      nb::sig("def infer_output(self, dtype: typing.Any, shape: collections.abc.Iterable[int | Dim | str | None] | "
              "None = None, assume: str | collections.abc.Iterable[str] | None = None)"
              " -> tuple[typing.Any, tuple[int | Dim | None, ...] | None]"),
      "The output's type and shape, where the input's rank or some of its dims are None.");
}

}  // namespace

void bind_slices(nb::module_& module) {
  bind_operation(module);
  nb::class_<Slice> type(module, "Slice",
                         "A strided slice: from a NumPy key, from its text, or from a framework's arguments.");
  type.def(
          "__init__", [](Slice* self, nb::handle key) { new (self) Slice(to_slice(key)); }, "key"_a.none())
      .def("__str__", [](const Slice& self) { return to_string(self); })
      .def("__repr__",
           [](const Slice& self) {
             return text(fmt::runtime(self.source() != nullptr ? "Slice.from_{}" : "Slice('{}')"), to_string(self));
           })
      .def("__copy__", [](const Slice& self) { return self; })
      .def("__deepcopy__", [](const Slice& self, nb::handle) { return self; })
      .def_static("from_numpy", to_slice, "key"_a.none());
  def_question(type, "shape", "tuple[int | Dim, ...]", "The output's shape.",
               [](const Selection& s) { return python::to_python(s.shape()); });
  def_question(type, "conditions", "list[str]", "What the symbols must satisfy for the slice to be valid.",
               [](const Selection& s) {
                 std::vector<std::string> conditions;
                 for (const Condition& condition : s.conditions) conditions.push_back(to_string(condition));
                 return conditions;
               });
  def_question(type, "windows", "list[tuple[int | Dim, ...]]",
               "The canonical form: (start, step, count) for each input axis.", [](const Selection& s) {
                 nb::list windows;
                 for (const auto [start, step, count] : s.windows)
                   windows.append(python::to_python(Dims{shorten(start), step, count}));
                 return windows;
               });
  def_question(type, "canonical", "Slice", "The same slice in NumPy's terms, for this shape.",
               std::mem_fn(&Selection::to_slice));
  def_question(type, "key", "tuple[typing.Any, ...]", "The same slice as a NumPy key, for this shape.",
               [](const Selection& s) { return to_key(s.to_slice()); });
  def_question(type, "is_identity", "bool", "True if proven to change nothing, at every size.",
               std::mem_fn(&Selection::is_identity));
  def_question(type, "is_empty", "bool", "True if proven to pick nothing, at every size.",
               std::mem_fn(&Selection::is_empty));
  def_question(type, "to_chain", "list[Slice]", "Slices that each change one axis, and together do the same.",
               std::mem_fn(&Selection::to_chain));
  def_comparison(type, "then", "Slice", "One slice that does this and then the other, on this shape.",
                 [](const Selection& s, const Slice& other) { return s.then(other).to_slice(); });
  def_comparison(type, "equals", "bool", "True if proven to give the same result, at every size.",
                 [](const Selection& s, const Slice& other) { return s.equals(other.on(s.input_shape)); });
  def_comparison(type, "is_disjoint", "bool", "True if proven to share no element, at every size.",
                 [](const Selection& s, const Slice& other) { return s.is_disjoint(other.on(s.input_shape)); });
  type.def_static(
      "from_chain",
      [](const nb::iterable& keys, nb::handle shape, nb::handle assume) {
        std::vector<Slice> chain;
        for (const nb::handle key : keys) chain.push_back(to_slice(key));
        std::vector<const Slice*> links;
        for (const Slice& link : chain) links.push_back(&link);
        const Query query(to_dims(shape, "shape"), assume, links);
        Selection selection = Slice().on(query.shape);
        for (const Slice& link : chain) selection = selection.then(link);
        return selection.to_slice();
      },
      "chain"_a, "shape"_a, "assume"_a = nb::none(),
      nb::sig(
          text("def from_chain(chain: collections.abc.Iterable[object], {}, {}) -> Slice", kShape, kAssume).c_str()),
      "One slice that does each in turn, on this shape.");
  type.def(
      "values",
      [](const Slice& self, nb::handle vector) -> nb::object {
        const Dims values = to_dims(vector, "vector");
        const Selection selection = self.on({values.size()});
        if (selection.axes.size() > 1) fail("the result has rank {}, and is no vector", selection.axes.size());
        const nb::tuple picked = python::to_python(selection.pick(values));
        return selection.axes.empty() ? nb::object(picked[0]) : nb::object(picked);
      },
      "vector"_a, nb::sig("def values(self, vector: collections.abc.Iterable[int | Dim | str]) -> typing.Any"),
      "The entries that it picks from a symbolic vector; one entry for an index.");
  type.def(
      "view",
      [](const Slice& self, nb::handle shape, nb::handle strides, nb::handle assume) {
        Dims units = strides.is_none() ? Dims() : to_dims(strides, "strides");
        const Query query(to_dims(shape, "shape"), assume, std::array{&self});
        const auto view = self.on(query.shape).view(strides.is_none() ? row_major_strides(query.shape) : units);
        return nb::make_tuple(shorten(view.offset), python::to_python(view.strides));
      },
      "shape"_a, "strides"_a = nb::none(), "assume"_a = nb::none(),
      nb::sig(text("def view(self, {}, strides: collections.abc.Iterable[int | Dim | str] | None = None, {}) -> "
                   "tuple[int | Dim, tuple[int | Dim, ...]]",
                   kShape, kAssume)
                  .c_str()),
      "The offset and strides of the result as a view. Without strides, in elements of a contiguous input.");
  type.def_static(
      "from_relay_text", [](std::string_view source) { return dialects::from_relay_text(source, shared_symbols()); },
      "text"_a);
  type.def(
      "to_relay_text",
      [](const Slice& self, nb::handle shape, nb::handle assume) {
        if (shape.is_none() && self.source() != nullptr && self.source()->name == "relay")
          return dialects::to_relay_text({self.source(), 1});
        if (shape.is_none()) fail("a slice that was not read from Relay needs a shape");
        const Query query(to_dims(shape, "shape"), assume, std::array{&self});
        return dialects::to_relay_text(self.on(query.shape).to("relay"));
      },
      "shape"_a = nb::none(), "assume"_a = nb::none());
  bind_partial_knowledge(module, type);
  for (const dialects::Dialect& dialect : dialects::all_dialects()) def_dialect(type, dialect);
}

}  // namespace slicewise::python
