// Sequences and optionals.
#include "ops/families/operands.h"
#include "ops/families/rules.h"
#include "ops/families/subgraphs.h"
#include "slice/pieces.h"

namespace slicewise::rules {
namespace {

using Items = std::vector<Tensor>;

// A sequence up to this long keeps what is known of each item.
constexpr std::size_t kMostItems = 256;

void set_sequence(Op& op, std::size_t i, Tensor element, Dim length,
                  std::optional<std::span<const Tensor>> items = {}) {
  Arena& arena = op.arena();
  element = element.without_values();
  element.container = Container::Sequence;
  element.sequence = arena.make(
      Sequence{length, items && items->size() <= kMostItems ? std::optional(arena.copy(*items)) : std::nullopt});
  if (!element.cause) element.cause = {op.node.output(i), Reason::ValueDependent};
  op.output(i) = element;
}

void set_items(Op& op, const Items& items, DType dtype) {
  Tensor common = items.empty() ? Tensor{.dtype = dtype} : items[0];
  for (const Tensor& item : items) common = join_tensors(op.knowledge(), common, item, if_equal);
  set_sequence(op, 0, common, items.size(), items);
}

const Tensor& sequence_input(Op& op, std::size_t i = 0) {
  const Tensor& input = op.input(i);
  if (input.container == Container::Tensor && input.dtype != DType::Undefined)
    op.malformed(text("input {} is no sequence", i));
  return input;
}

Dim length_of(Op& op, std::size_t i = 0) {
  const Sequence* sequence = sequence_input(op, i).sequence;
  if (sequence != nullptr && !sequence->length.is_unknown()) return simplify(sequence->length);
  return op.value_dependent(0, Dim::unknown(), op.node.inputs[i], kSequenceLength);
}

std::optional<Items> items_of(Op& op) {
  const Sequence* sequence = sequence_input(op).sequence;
  if (sequence == nullptr || !sequence->items) return std::nullopt;
  return Items(sequence->items->begin(), sequence->items->end());
}

Tensor element_of(const Tensor& sequence) {
  Tensor element = sequence;
  element.container = sequence.container == Container::SequenceOfMaps ? Container::Map : Container::Tensor;
  element.sequence = nullptr;
  return element;
}

// The place that input `i` names among `places`, the last if it is absent. A negative one counts from `length`.
std::optional<std::ptrdiff_t> place_of(Op& op, std::size_t i, Dim length, Dim places) {
  const Dim place = op.has(i) ? wrap_index(first_element(op, i), length) : places - 1;
  op.require(at_least(place, 0), "the position is before the start of a sequence of {}", length);
  op.require(less(place, places), "position {} is past the end of a sequence of {}", place, length);
  return place.constant();
}

void infer_sequence_empty(Op& op) { set_items(op, {}, dtype_attribute(op, "dtype").value_or(DType::Float)); }

void infer_sequence_construct(Op& op) {
  Items items;
  for (std::size_t i = 0; i < op.input_count(); ++i) items.push_back(op.input(i));
  set_items(op, items, items[0].dtype);
}

void infer_sequence_insert(Op& op) {
  const Dim length = length_of(op);
  const auto place = place_of(op, 2, length, length + 1);
  if (auto items = items_of(op); items && place && *place <= std::ssize(*items)) {
    items->insert(items->begin() + *place, op.input(1));
    return set_items(op, *items, op.input(1).dtype);
  }
  set_sequence(op, 0,
               length == 0 ? op.input(1) : join_tensors(op.knowledge(), element_of(op.input(0)), op.input(1), if_equal),
               length + 1);
}

void infer_sequence_erase(Op& op) {
  const Dim length = length_of(op);
  const auto place = place_of(op, 1, length, length);
  if (auto items = items_of(op); items && place && *place < std::ssize(*items)) {
    items->erase(items->begin() + *place);
    return set_items(op, *items, op.input(0).dtype);
  }
  set_sequence(op, 0, op.input(0), length - 1);
}

void infer_sequence_at(Op& op) {
  const Dim length = length_of(op);
  const auto place = place_of(op, 1, length, length);
  const auto items = items_of(op);
  op.output(0) = items && place && *place < std::ssize(*items) ? (*items)[static_cast<std::size_t>(*place)]
                                                               : element_of(op.input(0));
}

void infer_sequence_length(Op& op) {
  op.output(0).dtype = DType::Int64;
  op.set(0, Shape());
  op.set_values(0, Dims{length_of(op)});
}

void infer_split_to_sequence(Op& op) {
  const Tensor piece_type{.dtype = op.input(0).dtype};
  set_sequence(op, 0, piece_type, Dim::unknown());
  const Shape x = op.shape(0);
  const std::size_t axis = op.axis(op.integer("axis", 0), x.size());
  const auto piece = [&](Shape length) {
    Tensor tensor = piece_type;
    tensor.ranked = true;
    tensor.shape = op.arena().copy<Dim>(concatenate({x.first(axis), length, x.subspan(axis + 1)}));
    return tensor;
  };
  if (!op.has(1)) return set_sequence(op, 0, piece(op.flag("keepdims", true) ? Dims{1} : Dims()), x[axis]);
  if (!op.flag("keepdims", true) && op.input(1).shape.empty()) {
    op.agreed(0, 1, "with a scalar split and keepdims=0, the axis stays by the text, and goes in onnxruntime");
    return set_sequence(op, 0, {.dtype = piece_type.dtype, .cause = {op.node.output(0), Reason::RuntimesDiffer}},
                        Dim::unknown());
  }
  set_sequence(op, 0, piece(Dims{Dim::unknown()}), Dim::unknown());

  Dims lengths = op.elements(1);
  if (op.shape(1).empty()) {
    const Dim chunk = lengths[0];
    op.require(at_least(chunk, 1), "it splits into pieces of {}", chunk);
    const Dim count = ceil_div(x[axis], chunk);
    if (!small_volume(Dims{count}, kMostItems)) {
      return set_sequence(op, 0, piece(Dims{proves_equal(count * chunk, x[axis]) ? chunk : Dim::unknown()}), count);
    }
    lengths.clear();
    for (std::int64_t i = 0; i < count.offset(); ++i) lengths.push_back(piece_window(x[axis], chunk, i).count);
  }
  Items items;
  for (const Dim length : lengths) {
    op.require(at_least(length, 0), "it splits into a piece of {}", length);
    items.push_back(piece(Dims{length}));
  }
  if (!items.empty()) set_items(op, items, piece_type.dtype);
}

void infer_concat_from_sequence(Op& op) {
  op.output(0).dtype = op.input(0).dtype;
  const Dim length = length_of(op);
  op.require(at_least(length, 1), "the sequence is empty");
  const bool stacks = op.flag("new_axis");
  Dims shape(op.shape(0));
  const std::size_t axis = op.axis(op.integer("axis"), shape.size() + std::size_t{stacks});
  if (const auto items = items_of(op); items && !stacks) {
    SmallVector<Shape> parts;
    for (const Tensor& item : *items) parts.push_back(item.shape);
    return op.set(0, concat_shape(op, parts, axis));
  }
  if (stacks) shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
  shape[axis] = shape[axis] * length;
  op.set(0, shape);
}

void infer_sequence_map(Op& op) {
  const Graph& body = op.subgraph("body");
  check_ports(op, body, op.input_count(), op.output_count());
  const Dim length = length_of(op);
  Items inputs;
  for (std::size_t i = 0; i < op.input_count(); ++i)
    inputs.push_back(op.input(i).is_sequence() ? element_of(op.input(i)) : op.input(i));
  Items outputs;
  if (!run_iteration(op, body, inputs, [&](const Items& results) { outputs = results; })) {
    op.require(equal(length, 0), "its body cannot run");
  }
  for (std::size_t i = 0; i < op.output_count(); ++i) {
    set_sequence(op, i,
                 outputs.empty() ? declared_output(op, body, i) : forget_iteration(op.knowledge(), body, outputs[i]),
                 length);
  }
}

void infer_optional(Op& op) {
  const Attribute* type = op.has(0) ? nullptr : &op.required("type", AttributeType::Type);
  if (type != nullptr && type->value_type == nullptr) op.malformed("its type is empty");
  Tensor& out = op.output(0);
  out = type == nullptr ? op.input(0).without_values() : op.engine().from_stored_type(*type->value_type);
  if (out.container == Container::Tensor) {
    out.container = Container::Optional;
  } else {
    out.container = out.is_sequence() ? Container::OptionalSequence : Container::Other;
  }
}

void infer_optional_get_element(Op& op) {
  Tensor& out = op.output(0);
  out = op.input(0);
  if (out.container == Container::Optional) out.container = Container::Tensor;
  if (out.container == Container::OptionalSequence) out.container = Container::Sequence;
}

void infer_optional_has_element(Op& op) {
  op.output(0).dtype = DType::Bool;
  op.set(0, Shape());
  if (!op.has(0)) return op.set_values(0, Dims{0});
  const Tensor& input = op.input(0);
  const bool is_plain = input.container == Container::Tensor || input.container == Container::Sequence;
  if (is_plain && input.dtype != DType::Undefined) op.set_values(0, Dims{1});
}

constexpr auto kSequenceOperators = std::to_array<Operator>({
    {"SequenceEmpty", {0, 0}, {kByRule}, infer_sequence_empty},
    {"SequenceConstruct", {1, kMany}, {kByRule}, infer_sequence_construct},
    {"SequenceInsert", {2, 3}, {kByRule}, infer_sequence_insert},
    {"SequenceErase", {1, 2}, {kByRule}, infer_sequence_erase},
    {"SequenceAt", {2, 2}, {kByRule}, infer_sequence_at},
    {"SequenceLength", {}, {kByRule}, infer_sequence_length},
    {"SplitToSequence", {1, 2}, {kByRule}, infer_split_to_sequence},
    {"ConcatFromSequence", {}, {kByRule}, infer_concat_from_sequence},
    {"SequenceMap", {1, kMany, kMany}, {kByRule}, infer_sequence_map},
    {"Optional", {0, 1}, {kByRule}, infer_optional},
    {"OptionalGetElement", {}, {kByRule}, infer_optional_get_element},
    {"OptionalHasElement", {0, 1}, {kByRule}, infer_optional_has_element},
});

constexpr auto kSequenceSignatures = std::to_array<SignatureText>({
    {"ConcatFromSequence", R"(
      11: input_sequence: S -> concat_result: T; S = seq/basic; T = basic; with axis: int, new_axis?: int;)"},
    {"Optional", R"(
      15: input?: V -> output: O; V = basic seq/basic; O = optional/basic optional/seq/basic; with type?: type;
      28: V += float8s float6s int4s int2s bfloat16 float4e2m1 float8e8m0 seq/float8s seq/float6s seq/int4s
            seq/int2s seq/bfloat16 seq/float4e2m1 seq/float8e8m0;
          O += optional/float8s optional/float6s optional/int4s optional/int2s optional/bfloat16 optional/float4e2m1
            optional/float8e8m0 optional/seq/float8s optional/seq/float6s optional/seq/int4s optional/seq/int2s
            optional/seq/bfloat16 optional/seq/float4e2m1 optional/seq/float8e8m0;)"},
    {"OptionalGetElement", R"(
      15: input: O -> output: V; O = optional/basic optional/seq/basic; V = basic seq/basic;
      18: O += basic seq/basic;
      28: O += float8s float6s int4s int2s bfloat16 float4e2m1 float8e8m0 seq/float8s seq/float6s seq/int4s
            seq/int2s seq/bfloat16 seq/float4e2m1 seq/float8e8m0 optional/float8s optional/float6s optional/int4s
            optional/int2s optional/bfloat16 optional/float4e2m1 optional/float8e8m0 optional/seq/float8s
            optional/seq/float6s optional/seq/int4s optional/seq/int2s optional/seq/bfloat16 optional/seq/float4e2m1
            optional/seq/float8e8m0;
          V += float8s float6s int4s int2s bfloat16 float4e2m1 float8e8m0 seq/float8s seq/float6s seq/int4s
            seq/int2s seq/bfloat16 seq/float4e2m1 seq/float8e8m0;)"},
    {"OptionalHasElement", R"(
      15: input: O -> output: B; O = optional/basic optional/seq/basic; B = bool;
      18: input?: O -> output: B; O += basic seq/basic;
      28: O += float8s float6s int4s int2s bfloat16 float4e2m1 float8e8m0 seq/float8s seq/float6s seq/int4s
            seq/int2s seq/bfloat16 seq/float4e2m1 seq/float8e8m0 optional/float8s optional/float6s optional/int4s
            optional/int2s optional/bfloat16 optional/float4e2m1 optional/float8e8m0 optional/seq/float8s
            optional/seq/float6s optional/seq/int4s optional/seq/int2s optional/seq/bfloat16 optional/seq/float4e2m1
            optional/seq/float8e8m0;)"},
    {"SequenceAt", "11: input_sequence: S, position: I -> tensor: T; S = seq/basic; T = basic; I = int32 int64;"},
    {"SequenceConstruct", "11: inputs+: T -> output_sequence: S; T = basic; S = seq/basic;"},
    {"SequenceEmpty", "11: -> output: S; S = seq/basic; with dtype?: int;"},
    {"SequenceErase", "11: input_sequence: S, position?: I -> output_sequence: S; S = seq/basic; I = int32 int64;"},
    {"SequenceInsert", R"(
      11: input_sequence: S, tensor: T, position?: I -> output_sequence: S; T = basic; S = seq/basic;
          I = int32 int64;)"},
    {"SequenceLength", "11: input_sequence: S -> length: I; S = seq/basic; I = int64;"},
    {"SequenceMap", R"(
      17: input_sequence: S, additional_inputs*: any V -> out_sequence+: any S; S = seq/basic; V = basic seq/basic;
          with body: graph;)"},
    {"SplitToSequence", R"(
      11: input: T, split?: I -> output_sequence: S; T = basic; I = int32 int64; S = seq/basic;
          with axis?: int, keepdims?: int;
      24: T += bfloat16; S += seq/bfloat16;)"},
});

}  // namespace

Family sequence_family() { return {"", kSequenceOperators, kSequenceSignatures}; }

}  // namespace slicewise::rules
