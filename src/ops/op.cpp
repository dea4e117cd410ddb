#include "ops/op.h"

#include "dim/algebra/broadcast.h"
#include "ops/operators.h"

namespace slicewise {

Op::Op(Knowledge& knowledge, Engine& engine, const Node& subject, const Graph& graph)
    : node(subject),
      opset(opset_in_force(graph, subject.domain)),
      knowledge_(knowledge),
      engine_(engine),
      outputs_(subject.outputs.size()) {
  for (const ValueId id : node.inputs) inputs_.push_back(knowledge.current(id));
}

const Tensor& Op::input(std::size_t i) const {
  if (!has(i)) malformed(text("input {} is missing", i));
  return inputs_[i];
}

Shape Op::shape(std::size_t i) const {
  if (!input(i).ranked) throw Undetermined();
  return inputs_[i].shape;
}

Shape Op::shape(std::size_t i, std::size_t least, std::size_t most) {
  const Shape dims = shape(i);
  if (dims.size() < least || dims.size() > most) {
    cannot_run(text("input {} has rank {}, not {}", i, dims.size(),
                    least == most ? text("{}", least)
                                  : (most == kMaxRank ? text("{} or more", least) : text("{} to {}", least, most))));
  }
  return dims;
}

Dims Op::elements(std::size_t i) {
  const Tensor& tensor = input(i);
  if (tensor.has_integers()) return tensor.values;
  const auto count = small_volume(shape(i), kMaxValues);
  if (!count) {
    const Cause cause = knowledge_.cause_of(tensor);
    cause_ = cause ? cause : Cause{node.output(0), Reason::RankVaries};
    throw Undetermined();
  }
  Dims result;
  for (std::size_t k = 0; k < *count; ++k) {
    const Dim whole = tensor.has_values ? to_integer(real(i, k), Rounding::TowardsZero) : Dim::unknown();
    result.push_back(whole.is_unknown() ? knowledge_.element_symbol(node.inputs[i], tensor, k) : whole);
  }
  return result;
}

Dim Op::scalar(std::size_t i) {
  if (!input(i).ranked || !as_constants(input(i).shape)) return knowledge_.element_symbol(node.inputs[i], input(i), 0);
  const Dims all = elements(i);
  if (all.size() != 1) cannot_run(text("input {} has {} elements, not one", i, all.size()));
  return all[0];
}

Integers Op::constants(std::size_t i) {
  const Dims all = elements(i);
  if (auto numbers = as_constants(all)) return *numbers;
  cause_ = knowledge_.cause_of(all);
  if (!cause_) give_up(Reason::RankVaries);
  throw Undetermined();
}

Real Op::real(std::size_t i, std::size_t index) const {
  const Tensor& tensor = input(i);
  return index < tensor.reals.size() ? tensor.element(index).as_real() : Real();
}

std::optional<Extremes> Op::extremes(std::size_t i) const {
  const Tensor& tensor = input(i);
  if (tensor.extremes != nullptr)
    return Extremes{simplify(tensor.extremes->least), simplify(tensor.extremes->greatest)};
  if (!tensor.has_integers() || tensor.values.empty()) return std::nullopt;
  if (tensor.values.size() > 1 && !as_constants(tensor.values)) return std::nullopt;
  const auto [least, greatest] = std::ranges::minmax(tensor.values, {}, &Dim::offset);
  return Extremes{least, greatest};
}

const Attribute* Op::attribute(std::string_view name, AttributeType type) const {
  const Attribute* found = node.attribute(name);
  // A function's own body is inferred without a caller.
  if (found != nullptr && found->is_reference) throw Undetermined();
  if (found != nullptr && found->type != type) malformed(text("attribute '{}' has the wrong type", name));
  return found;
}

const Attribute& Op::required(std::string_view name, AttributeType type) const {
  const Attribute* found = attribute(name, type);
  if (found == nullptr) malformed(text("attribute '{}' is missing", name));
  return *found;
}

std::int64_t Op::integer(std::string_view name, std::int64_t fallback) const {
  const Attribute* found = attribute(name, AttributeType::Int);
  return found != nullptr ? found->integer : fallback;
}

std::int64_t Op::positive(std::string_view name, std::optional<std::int64_t> fallback) const {
  const std::int64_t value = fallback ? integer(name, *fallback) : integer(name);
  if (value < 1) malformed(text("attribute '{}' is {}, not positive", name, value));
  return value;
}

std::string_view Op::word(std::string_view name, std::string_view fallback) const {
  const Attribute* found = attribute(name, AttributeType::String);
  return found != nullptr && !found->text.empty() ? found->text : fallback;
}

std::span<const std::int64_t> Op::integers(std::string_view name) const {
  const Attribute* found = attribute(name, AttributeType::Ints);
  return found != nullptr ? found->integers : std::span<const std::int64_t>();
}

std::int64_t Op::list_length(std::string_view name) const {
  const Attribute* found = node.attribute(name);
  if (found == nullptr) return 0;
  if (found->is_reference) throw Undetermined();
  if (found->type == AttributeType::Ints) return std::ssize(found->integers);
  return found->literal != nullptr ? found->literal->count() : found->integer;
}

std::optional<Dims> Op::list(std::string_view name, std::size_t i) {
  if (has(i)) return elements(i);
  const Attribute* found = attribute(name, AttributeType::Ints);
  return found != nullptr ? std::optional(Dims(found->integers.begin(), found->integers.end())) : std::nullopt;
}

std::size_t Op::axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) cannot_run(text("axis {} is out of range for rank {}", axis, rank));
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

SmallVector<std::size_t> Op::axes(std::span<const Dim> axes, std::size_t rank, Repeats repeats) {
  SmallVector<std::size_t> result;
  for (const Dim each : axes) {
    if (!each.is_constant()) {
      cause_ = knowledge_.cause_of(axes);
      give_up(Reason::RankVaries);
    }
    const std::size_t index = axis(each.offset(), rank);
    if (contains(result, index)) {
      if (repeats == Repeats::Fail) cannot_run(text("axis {} is named twice", index));
      note_hazard("the text leaves an axis that is named twice undefined");
      give_up(Reason::RuntimesDiffer);
    }
    result.push_back(index);
  }
  return result;
}

Dim Op::require_equal(Dim a, Dim b, std::string_view what) {
  if (a == b || b.is_unknown()) return a;
  if (a.is_unknown()) return b;
  require(equal(a, b), "{} differ: {} and {}", what, a, b);
  const auto obscurity = [](Dim dim) { return std::pair(traits_of(dim).unbacked, traits_of(dim).size); };
  return std::ranges::min({simplify(a), simplify(b)}, {}, obscurity);
}

void Op::require_broadcasts_to(Shape from, Shape to) {
  if (from.size() > to.size()) cannot_run(text("{} does not broadcast to {}", from, to));
  for (std::size_t i = 0; i < from.size(); ++i) {
    const Dim target = to.last(from.size())[i];
    if (from[i] != target)
      require_any({equal(from[i], 1), equal(from[i], target)}, "{} does not broadcast to {}", from, to);
  }
}

Dim Op::broadcast(Dim a, Dim b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (a.is_unknown() || b.is_unknown()) return Dim::unknown();
  require_any({equal(a, 1), equal(b, 1), equal(a, b)}, "dims {} and {} do not broadcast", a, b);
  a = simplify(a);
  b = simplify(b);
  if (traits_of(b).size < traits_of(a).size) std::swap(a, b);
  if (const auto wide = broadcast_widely(b, a)) return *wide;
  if (proves_any({equal(b, 1), equal(a, b)})) return a;
  if (proves_any({equal(a, 1), equal(a, b)})) return b;
  // Not max: 0 with 1 gives 0.
  if (!a.is_constant() && traits_of(a).size == traits_of(b).size && b.sum()->id < a.sum()->id) std::swap(a, b);
  return select(equal(a, 1), b, a);
}

Dims Op::broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  Dims result(a);
  for (std::size_t i = 0, at = a.size() - b.size(); i < b.size(); ++i, ++at) result[at] = broadcast(a[at], b[i]);
  return result;
}

void Op::cannot_run(std::string_view why) const {
  const std::string operands =
      join(std::views::iota(std::size_t{0}, std::min<std::size_t>(inputs_.size(), 8)), ", ", [&](std::size_t i) {
        if (!has(i)) return std::string("none");
        return to_string(inputs_[i]) +
               (inputs_[i].has_integers() && inputs_[i].values.size() <= 8 ? " = " + to_string(inputs_[i].values) : "");
      });
  throw CannotRun(text("{} cannot run: {} (inputs: {})", model().describe(node), why, operands), &node);
}

void Op::malformed(std::string_view why) const { fail<ModelError>("{} is malformed: {}", model().describe(node), why); }

Dim Op::unknown(Reason reason) {
  const auto named = std::ranges::find_if(node.outputs, [](ValueId id) { return id != kAbsent; });
  if (!cause_ && named != node.outputs.end()) cause_ = {*named, reason};
  return Dim::unknown();
}

void Op::give_up(Reason reason) {
  unknown(reason);
  throw Undetermined();
}

Dim Op::value_dependent(Dim least, Dim most, ValueId subject, std::uint32_t index) {
  const ValueId own = std::ranges::max(node.outputs);
  const Dim size = knowledge_.symbol_for({subject != kAbsent ? subject : own, Quantity::Part::Count, index},
                                         kNonNegative, {own, Reason::ValueDependent});
  require(at_least(size, least), "its result must have at least {} elements", least);
  require(at_most(size, most), "its result can have at most {} elements", most);
  return simplify(size);
}

Dim Op::agreed(Dim by_specification, Dim by_onnxruntime, std::string_view hazard) {
  if (proves_equal(by_specification, by_onnxruntime)) return by_specification;
  note_hazard(std::string(hazard));
  return unknown(Reason::RuntimesDiffer);
}

Dim Op::to_integer(const Real& real, Rounding rounding) {
  const Dim whole = real.to_integer(rounding);
  if (whole.is_unknown()) {
    if (!cause_ && !real.is_known()) cause_ = inherited_cause(true);
    return unknown(Reason::FloatRounding);
  }
  return note_ranges(real.ranges()) ? simplify(whole) : unknown(Reason::FloatRounding);
}

Tensor& Op::output(std::size_t i) { return i < outputs_.size() ? outputs_[i] : ignored_ = {}; }

void Op::set(std::size_t i, Shape shape) {
  Tensor& tensor = output(i);
  tensor.ranked = true;
  // Most outputs have an input's shape, and can share it.
  const auto same = std::find_if(inputs_.begin(), inputs_.end(),
                                 [&](const Tensor& in) { return std::ranges::equal(in.shape, shape); });
  tensor.shape = same != inputs_.end() ? same->shape : arena().copy(shape);
}

std::optional<std::size_t> Op::small_output(std::size_t i) {
  return output(i).ranked ? small_volume(output(i).shape, kMaxValues) : std::nullopt;
}

void Op::set_values(std::size_t i, std::span<const Dim> values) {
  if (small_output(i) != values.size()) return;
  output(i).values = arena().copy(values);
  output(i).has_values = true;
}

void Op::set_elements(std::size_t i, std::span<const Element> elements) {
  if (small_output(i) != elements.size()) return;
  Tensor& tensor = output(i);
  tensor.has_values = true;
  if (is_float(tensor.dtype)) {
    const auto reals = arena().allocate<const Real*>(elements.size());
    std::ranges::transform(elements, reals.begin(), &Element::real);
    tensor.reals = reals;
  } else {
    const auto values = arena().allocate<Dim>(elements.size());
    std::ranges::transform(elements, values.begin(), &Element::integer);
    tensor.values = values;
  }
}

void Op::reshape(Shape shape) {
  set(0, shape);
  output(0).extremes = input(0).extremes;
  if (!input(0).has_values || small_output() != input(0).value_count()) return;
  output(0).values = input(0).values;
  output(0).reals = input(0).reals;
  output(0).has_values = true;
}

// The first input that lacks a rank; else, for values, the first small one that lacks them.
Cause Op::inherited_cause(bool of_values) const {
  for (const Tensor& in : inputs_) {
    if (in.cause && (!in.ranked || in.dtype == DType::Undefined || in.container != Container::Tensor)) return in.cause;
  }
  for (const Tensor& in : inputs_) {
    if (of_values && in.cause && (!in.has_values || in.has_unknown_elements())) return in.cause;
  }
  return {};
}

void Op::finish() {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    Tensor& out = outputs_[i];
    const ValueId id = node.outputs[i];
    const Dim unknown = Dim::unknown();
    const bool lacks_shape = !out.ranked || out.dtype == DType::Undefined || contains(out.shape, unknown);
    const bool lacks_values =
        out.has_values ? out.has_unknown_elements() : small_volume(out.shape, kMaxValues).has_value();
    if (!out.cause && (lacks_shape || lacks_values)) {
      out.cause = cause_ ? cause_ : inherited_cause(!lacks_shape);
      if (!out.cause && lacks_shape) out.cause = {id, out.ranked ? Reason::TooComplex : Reason::RankVaries};
      const auto is_known = [](const Tensor& in) { return in.has_values || in.dtype == DType::Undefined; };
      if (!out.cause && !inputs_.empty() && std::all_of(inputs_.begin(), inputs_.end(), is_known)) {
        out.cause = {id,
                     is_float(out.dtype) || is_float(inputs_[0].dtype) ? Reason::FloatRounding : Reason::TooComplex};
      }
    }
    knowledge_.define(id, out);
  }
}

}  // namespace slicewise
