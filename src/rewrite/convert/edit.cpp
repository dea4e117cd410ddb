#include "rewrite/convert/edit.h"

#include "rewrite/convert/ir_version.h"

namespace slicewise::convert {
namespace {

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace

void Conversion::infer(const Node& node, std::int64_t opset) const {
  const std::array imports{Opset{{}, opset}};
  const Graph stand_in{.opsets = imports};
  // The node may stand in a branch, so what it requires is not kept.
  Knowledge& knowledge = inference.knowledge();
  const Facts::Scope scope(knowledge.facts());
  const auto speculating = knowledge.speculate();
  try {
    inference.run_node(node, stand_in);
  } catch (const CannotRun&) {
    for (const ValueId id : node.outputs) knowledge.define(id, {.cause = {id, Reason::NeverRuns}});
  }
}

Edit::Edit(Conversion& conversion, Graph& graph, Node& edited) : node(edited), conversion_(conversion), graph_(graph) {}

const Attribute* Edit::attribute(std::string_view name) const {
  const Attribute* found = node.attribute(name);
  if (found != nullptr && found->is_reference) refuse("its '{}' comes from a function's caller", name);
  return found;
}

std::int64_t Edit::integer(std::string_view name, std::int64_t fallback) const {
  const Attribute* found = attribute(name);
  return found != nullptr ? found->integer : fallback;
}

float Edit::number(std::string_view name, float fallback) const {
  const Attribute* found = attribute(name);
  return found != nullptr ? found->number : fallback;
}

std::string_view Edit::word(std::string_view name, std::string_view fallback) const {
  const Attribute* found = attribute(name);
  return found != nullptr ? found->text : fallback;
}

Integers Edit::integers(std::string_view name) const {
  const Attribute* found = attribute(name);
  return found != nullptr ? Integers(found->integers) : Integers();
}

// Calls' copies of a function share its nodes' attributes, so those are never changed in place.
void Edit::set(const Attribute& attribute) {
  remove(attribute.name);
  std::vector<Attribute> all(node.attributes.begin(), node.attributes.end());
  all.push_back(attribute);
  node.attributes = arena().copy<Attribute>(all);
  node.edited = true;
}

void Edit::remove(std::string_view name) {
  if (node.attribute(name) == nullptr) return;
  std::vector<Attribute> kept(node.attributes.begin(), node.attributes.end());
  std::erase_if(kept, [&](const Attribute& each) { return each.name == name; });
  node.attributes = arena().copy<Attribute>(kept);
  node.edited = true;
}

void Edit::remove_if(std::string_view name, std::int64_t neutral) {
  const Attribute* found = attribute(name);
  if (found == nullptr) return;
  const Integers values = found->type == AttributeType::Ints ? Integers(found->integers) : Integers{found->integer};
  if (std::ranges::count(values, neutral) == std::ssize(values)) remove(name);
}

void Edit::remove_if(std::string_view name, std::string_view neutral) {
  if (word(name, neutral) == neutral) remove(name);
}

ValueId Edit::input(std::size_t i) const {
  if (!has(i)) refuse("it lacks input {}", i);
  return node.inputs[i];
}

void Edit::set_input(std::size_t i, ValueId id) {
  SmallVector<ValueId> inputs(node.inputs.begin(), node.inputs.end());
  if (inputs.size() <= i) inputs.resize(i + 1, kAbsent);
  inputs[i] = id;
  while (!inputs.empty() && inputs.back() == kAbsent) inputs.pop_back();
  node.inputs = arena().copy<ValueId>(inputs);
  node.edited = true;
}

void Edit::keep_inputs(std::size_t count) {
  if (node.inputs.size() <= count) return;
  node.inputs = node.inputs.first(count);
  node.edited = true;
}

void Edit::keep_outputs(std::size_t count) {
  if (node.outputs.size() <= count) return;
  for (std::size_t i = count; i < node.outputs.size(); ++i) {
    if (is_read(i)) refuse("its output {} is used, and means something else there", i);
  }
  node.outputs = node.outputs.first(count);
  node.edited = true;
}

Tensor Edit::tensor(ValueId id) const {
  if (id == kAbsent) return {};
  Tensor known = conversion_.inference.result()[id];
  const Value& value = conversion_.model[id];
  if (known.dtype != DType::Undefined) return known;
  // Inference does not enter the subgraphs of unknown operators.
  if (value.initializer != nullptr && !value.is_input)
    return conversion_.inference.knowledge().load(*value.initializer, id);
  if (value.declared == nullptr) return known;
  return {value.declared->type.dtype, value.declared->type.container, value.declared->type.key};
}

DType Edit::dtype(std::size_t i) const {
  const DType known = operand(i).dtype;
  if (known == DType::Undefined) refuse("the type of its input {} is not known", i);
  return known;
}

Shape Edit::shape(std::size_t i) const {
  const Tensor known = operand(i);
  if (!known.ranked) refuse("the rank of its input {} is not known", i);
  return known.shape;
}

std::int64_t Edit::from_front(std::int64_t axis) const {
  const std::int64_t counted = axis < 0 ? axis + rank(0) : axis;
  if (counted < 0) refuse("its axis {} is out of range", axis);
  return counted;
}

std::optional<Integers> Edit::known_integers(std::size_t i) const {
  if (is_empty(i)) return Integers();
  const Tensor known = operand(i);
  return known.has_integers() ? as_constants(known.values) : std::nullopt;
}

std::optional<std::vector<float>> Edit::known_floats(std::size_t i) const {
  const Tensor known = operand(i);
  if (!known.has_values || !is_float(known.dtype)) return std::nullopt;
  std::vector<float> values;
  for (const Real* real : known.reals) {
    const auto value = real != nullptr ? real->constant() : std::nullopt;
    if (!value || static_cast<float>(*value) != *value) return std::nullopt;
    values.push_back(static_cast<float>(*value));
  }
  return values;
}

Integers Edit::constant_integers(std::size_t i, std::string_view what) const {
  const auto values = known_integers(i);
  if (!values) refuse("its input '{}' is not a constant", what);
  return *values;
}

ValueId Edit::add_value() {
  const ValueId id = conversion_.model.add_value({.graph = &graph_});
  conversion_.inference.grow();
  conversion_.read.insert(id);
  return id;
}

ValueId Edit::constant(const Literal& contents) {
  Model& model = conversion_.model;
  const Literal& kept = *arena().make(Literal{
      .dtype = contents.dtype, .dims = arena().copy(contents.dims), .bytes = arena().copy_text(*contents.bytes)});
  // Functions have no initializers.
  if (!graph_.is_within(*model.main)) return emit("Constant", {}, {tensor_attribute("value", kept)});
  const ValueId id = add_value();
  add_initializer(model, id, kept);
  Knowledge& knowledge = conversion_.inference.knowledge();
  knowledge.define(id, knowledge.load(kept, id));
  return id;
}

ValueId Edit::int_list(const Integers& values) {
  const std::array dims{std::int64_t{std::ssize(values)}};
  return constant({.dtype = DType::Int64, .dims = dims, .bytes = bytes_of<std::int64_t>(values)});
}

ValueId Edit::int_scalar(std::int64_t value) {
  return constant({.dtype = DType::Int64, .bytes = bytes_of<std::int64_t>({&value, 1})});
}

ValueId Edit::float_list(std::span<const float> values) {
  const std::array dims{std::int64_t{std::ssize(values)}};
  return constant({.dtype = DType::Float, .dims = dims, .bytes = bytes_of(values)});
}

ValueId Edit::scalar(double value, ValueId like) {
  const DType wanted = tensor(like).dtype;
  if (wanted == DType::Double) return constant({.dtype = wanted, .bytes = bytes_of<double>({&value, 1})});
  const auto single = static_cast<float>(value);
  const ValueId id = constant({.dtype = DType::Float, .bytes = bytes_of<float>({&single, 1})});
  return wanted == DType::Undefined ? emit("CastLike", {id, like}) : cast(id, wanted);
}

ValueId Edit::cast(ValueId id, DType dtype) {
  if (tensor(id).dtype == dtype) return id;
  return emit("Cast", {id}, {int_attribute("to", static_cast<std::int64_t>(dtype))});
}

Node& Edit::add_node(std::string_view op_type, std::span<const ValueId> inputs, std::span<const Attribute> attributes) {
  const std::array outputs{add_value()};
  Node& added = conversion_.model.add_node({.op_type = op_type,
                                            .inputs = arena().copy(inputs),
                                            .outputs = arena().copy<ValueId>(outputs),
                                            .attributes = arena().copy(attributes),
                                            .edited = true});
  conversion_.inference.grow();
  std::vector<Node*>& place = taken_ == kAbsent ? before : after;
  place.push_back(&added);
  return added;
}

ValueId Edit::emit(std::string_view op_type, std::initializer_list<ValueId> inputs,
                   std::initializer_list<Attribute> attributes) {
  const Node& added = add_node(op_type, {inputs.begin(), inputs.size()}, {attributes.begin(), attributes.size()});
  conversion_.infer(added, kSpellingOpset);
  return added.outputs[0];
}

void Edit::write_to(Node& writer, std::size_t i, ValueId id) {
  writer.outputs[i] = id;
  writer.edited = true;
  conversion_.model[id].producer = &writer;
}

ValueId Edit::take_output(std::size_t i) {
  if (node.output(i) == kAbsent) refuse("it lacks output {}", i);
  taken_ = node.outputs[i];
  const ValueId id = add_value();
  conversion_.inference.knowledge().define(id, {.dtype = tensor(taken_).dtype, .cause = {id, Reason::TooComplex}});
  write_to(node, i, id);
  return id;
}

void Edit::give_output() { write_to(*after.back(), 0, taken_); }

void Edit::replace_output(std::size_t i, ValueId result) {
  if (node.output(i) == kAbsent) refuse("it lacks output {}", i);
  if (before.empty() || before.back()->outputs[0] != result) emit("Identity", {result});
  write_to(*before.back(), 0, std::exchange(node.outputs[i], kAbsent));
}

void Edit::replace_by(ValueId result) {
  keep_outputs(1);
  replace_output(0, result);
  before.back()->name = node.name;
  is_replaced_ = true;
}

void Edit::become(std::string_view op_type) {
  node.op_type = op_type;
  node.edited = true;
}

}  // namespace slicewise::convert
