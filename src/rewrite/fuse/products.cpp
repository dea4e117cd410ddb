// Matrix products that can do their neighbours' work.
#include "rewrite/engine/pattern.h"
#include "rewrite/fuse/factor.h"
#include "rewrite/fuse/fusions.h"

namespace slicewise::rewrite {
namespace {

// Runtimes have no integer Gemm.
bool has_gemm(Rewriter& rw, ValueId id) {
  const DType dtype = rw.knowledge[id].dtype;
  return rw.opset() >= 7 && (is_wide_float(dtype) || dtype == DType::Float16);
}

bool is_matrix(Rewriter& rw, ValueId id) { return rw.knowledge[id].ranked && rw.knowledge[id].shape.size() == 2; }

bool broadcasts_to(Shape from, Shape to) {
  const auto is_kept = [](Dim own, Dim dim) { return own == 1 || proves_equal(own, dim); };
  return from.size() <= to.size() && std::ranges::equal(from, to.last(from.size()), is_kept);
}

SmallVector<Attribute, 4> attributes_except(const Node& node, std::initializer_list<std::string_view> names) {
  SmallVector<Attribute, 4> kept;
  for (const Attribute& attribute : node.attributes) {
    if (!contains(names, attribute.name)) kept.push_back(attribute);
  }
  return kept;
}

// One of the products of an input with constant weights, with the bias that follows it.
struct Projection {
  const Node* product;
  const Node* last;
  ValueId weights;
  ValueId bias;
  std::int64_t width;
};

std::optional<Projection> read_projection(Rewriter& rw, const Node& product, ValueId input) {
  const ValueId id = rw.input(product, 1);
  const Literal* weights = rw.weights(id);
  if (rw.input(product, 0) != input || !rw.is_editable(product) || weights == nullptr) return std::nullopt;
  if (weights->dims.size() != 2 || weights->count() == 0 || rw.uses.count(id) > 1) return std::nullopt;
  const std::int64_t width = weights->dims[rw.op(product).flag("transB") ? 0 : 1];
  const auto is_bias = [&](ValueId bias) {
    return rw.weights(bias) != nullptr && std::ranges::equal(rw.weights(bias)->dims, std::array{width});
  };
  if (product.is("Gemm")) {
    const ValueId bias = rw.input(product, 2);
    return bias == kAbsent || is_bias(bias) ? std::optional(Projection{&product, &product, id, bias, width})
                                            : std::nullopt;
  }
  const Node* add = rw.only_reader(product.output(0));
  if (add != nullptr && add->is("Add") && rw.is_editable(*add)) {
    for (const std::size_t i : {0U, 1U}) {
      if (is_bias(rw.input(*add, i))) return Projection{&product, add, id, rw.input(*add, i), width};
    }
  }
  return Projection{&product, &product, id, kAbsent, width};
}

std::vector<Projection> sibling_projections(Rewriter& rw, const Node& node) {
  const ValueId input = node.input(0);
  const auto own = read_projection(rw, node, input);
  const auto readers = own ? rw.readers(input) : std::nullopt;
  std::vector<Projection> siblings;
  if (!readers) return siblings;
  const auto rows_of = [&](const Projection& each) { return rw.weights(each.weights)->count() / each.width; };
  for (const Node* reader : *readers) {
    const bool is_alike = reader->op_type == node.op_type && same_attributes(*reader, node);
    const auto other = is_alike ? read_projection(rw, *reader, input) : std::nullopt;
    if (!other || rows_of(*other) != rows_of(*own)) continue;
    if (rw.weights(other->weights)->dtype == rw.weights(own->weights)->dtype) siblings.push_back(*other);
  }
  return siblings;
}

}  // namespace

// MatMul(a, b) + c -> Gemm(a, b, c)
bool fuse_gemm(Rewriter& rw, const Node& node) {
  Capture a, b, c, result;
  const Node* product = nullptr;
  const bool adds_to_product = match(rw, node, op("MatMul", a, b).as(result).as(product) + c) ||
                               match(rw, node, op("Gemm", a, b).as(result).as(product) + c);
  if (!adds_to_product || product->input(2) != kAbsent) return rw.decline("it adds to no product without a bias");
  if (!is_matrix(rw, a) || !is_matrix(rw, b) || !has_gemm(rw, a))
    return rw.decline("the factors are no float matrices");
  if (!broadcasts_to(shape_of(rw, c), shape_of(rw, result))) return rw.decline("the addend is wider than the product");
  if (!rw.is_editable(*product)) return rw.decline("the product must keep its spelling");
  rw.inherit_checks(*product);
  return rw.replace(node, rw.emit("Gemm", std::array<ValueId, 3>{a, b, c}, attributes_except(*product, {"beta"})),
                    Gain::Some);
}

// MatMul(Transpose(a), b) -> Gemm(a, b, transA=1)
bool fuse_transposed_factors(Rewriter& rw, const Node& node) {
  if (!is_matrix(rw, node.input(0)) || !is_matrix(rw, node.input(1)) || !has_gemm(rw, node.input(0)))
    return rw.decline("the factors are no float matrices");
  if (node.inputs.size() < 3 && rw.opset() < 11) return rw.decline("before opset 11, Gemm needs a bias");
  SmallVector<ValueId> inputs(node.inputs);
  auto attributes = attributes_except(node, {"transA", "transB"});
  for (const auto& [i, name] : {std::pair(0U, "transA"), {1U, "transB"}}) {
    const Node* transpose = rw.producer(inputs[i], "Transpose");
    const bool swaps = transpose != nullptr && permutation_of(rw, *transpose) == Integers{1, 0};
    if (swaps) inputs[i] = rw.input(*transpose, 0);
    if (swaps != rw.op(node).flag(name)) attributes.push_back(int_attribute(name, 1));
  }
  if (std::ranges::equal(inputs, node.inputs)) return rw.decline("no factor is transposed");
  return rw.replace(node, rw.emit("Gemm", inputs, attributes), Gain::Some);
}

// The projections of one input to queries, keys and values are one wider product, and a Split.
bool fuse_sibling_products(Rewriter& rw, const Node& node) {
  std::vector<Projection> siblings = sibling_projections(rw, node);
  if (siblings.size() < 2 || rw.settings.lowering.split_as_slices || rw.opset() < 11)
    return rw.decline("no other product reads its input with constant weights of its own");
  const auto has_bias = [](const Projection& each) { return each.bias != kAbsent; };
  const bool is_biased = std::ranges::any_of(siblings, has_bias);
  const DType dtype = rw.knowledge[node.input(0)].dtype;
  if (!is_wide_float(dtype)) return rw.decline("its input is no float32 or float64");
  // Two products and no bias would only gain a copy, unless the views after them then merge too.
  const auto is_viewed = [&](const Projection& each) {
    const Node* reader = rw.only_reader(each.last->output(0));
    return reader != nullptr && reader->is("Reshape");
  };
  if (!std::ranges::all_of(siblings, is_viewed)) std::erase_if(siblings, std::not_fn(is_viewed));
  if (std::ranges::count(siblings, &node, &Projection::product) == 0 || siblings.size() < 2)
    return rw.decline("the products are not split into heads, so one product and a Split would be no faster");
  SmallVector<ValueId> weights;
  SmallVector<ValueId> biases;
  SmallVector<const Node*> replaced;
  Integers widths;
  for (const Projection& each : siblings) {
    weights.push_back(each.weights);
    if (is_biased)
      biases.push_back(has_bias(each) ? each.bias
                                      : emit_vector(rw, std::vector(static_cast<std::size_t>(each.width), 0.0), dtype));
    replaced.push_back(each.last);
    widths.push_back(each.width);
    rw.inherit_checks(*each.product);
  }
  const auto concat = [&](std::span<const ValueId> parts, std::int64_t axis) {
    return rw.emit("Concat", parts, std::array{int_attribute("axis", axis)});
  };
  SmallVector<ValueId> inputs{node.input(0), concat(weights, rw.op(node).flag("transB") ? 0 : 1)};
  if (is_biased && node.is("Gemm")) inputs.push_back(concat(biases, 0));
  ValueId whole = rw.emit(node.op_type, inputs, node.attributes);
  if (is_biased && node.is("MatMul")) whole = rw.emit("Add", {whole, concat(biases, 0)});
  const auto last_axis = static_cast<std::size_t>(shape_of(rw, node.output(0)).size() - 1);
  return rw.replace(replaced, emit_split(rw, whole, last_axis, widths), Gain::NoLoss);
}

}  // namespace slicewise::rewrite
