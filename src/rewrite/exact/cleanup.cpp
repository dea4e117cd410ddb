// Nodes that do nothing, or that do what another has done.
#include <cmath>

#include "ops/families/slicing.h"
#include "ops/operators.h"
#include "rewrite/engine/pattern.h"
#include "rewrite/rewrites.h"

namespace slicewise::rewrite {
namespace {

// Whether every element is this number.
bool is_all(Rewriter& rw, ValueId id, std::int64_t number) {
  const Tensor tensor = rw.tensor(id);
  const auto is_it = [&](const Real* real) {
    return real != nullptr && real->constant() == static_cast<double>(number) && !std::signbit(*real->constant());
  };
  const auto matching = std::ranges::count(tensor.values, Dim(number)) + std::ranges::count_if(tensor.reals, is_it);
  return matching > 0 && static_cast<std::size_t>(matching) == tensor.value_count();
}

using Operand = std::optional<std::size_t>;

Operand first_if(bool holds) { return holds ? Operand(0) : std::nullopt; }

Operand operand_beside(Rewriter& rw, const Node& node, std::int64_t neutral) {
  return is_all(rw, node.input(0), neutral) ? 1 : first_if(is_all(rw, node.input(1), neutral));
}

Operand chosen_operand(Rewriter& rw, const Node& where) {
  if (is_all(rw, where.input(0), 1)) return 1;
  return is_all(rw, where.input(0), 0) ? Operand(2) : std::nullopt;
}

bool pads_nothing(Op& pad) {
  const auto is_zero = [](const auto& pads) { return proves_equal(pads.first, 0) && proves_equal(pads.second, 0); };
  return std::ranges::all_of(rules::pad_amounts(pad), is_zero);
}

// A scale near 1 may keep the sizes and still move the samples.
bool keeps_coordinates(Rewriter& rw, const Node& resize) {
  const Op op = rw.op(resize);
  const bool shifts = op.word("coordinate_transformation_mode").starts_with("tf_");
  const bool has_sizes = resize.input(3) != kAbsent && op.word("keep_aspect_ratio_policy", "stretch") == "stretch";
  return !shifts && (has_sizes || is_all(rw, resize.inputs.back(), 1));
}

// The input that passes through unchanged, provided that the shape and type stay.
Operand unchanged_input(Rewriter& rw, const Node& node) {
  if (node.is("Mul") || node.is("And")) return operand_beside(rw, node, 1);
  // Adding 0 to a float turns -0 into 0.
  const bool is_whole_number = is_integer(rw.knowledge[node.input(0)].dtype);
  if (node.is("Add") || node.is("Or")) return is_whole_number ? operand_beside(rw, node, 0) : std::nullopt;
  if (node.is("Sub")) return first_if(is_all(rw, node.input(1), 0));
  if (node.is("Div")) return first_if(is_all(rw, node.input(1), 1));
  if (node.is("Where")) return chosen_operand(rw, node);
  if (node.is("Concat")) return first_if(node.inputs.size() == 1);
  if (node.is("Split")) return first_if(node.outputs.size() == 1);
  if (node.is("Dropout"))
    return first_if(rw.opset() >= 7 && (node.input(2) == kAbsent || is_all(rw, node.input(2), 0)));
  Op op = rw.op(node);
  if (node.is("Resize")) return first_if(keeps_coordinates(rw, node));
  if (node.is("Slice")) return first_if(std::ranges::equal(rules::slice_windows(op), op.shape(0), is_whole));
  if (node.is("Transpose"))
    return first_if(op.integers("perm").empty() ? op.shape(0).size() < 2 : std::ranges::is_sorted(op.integers("perm")));
  return first_if(!node.is("Pad") || pads_nothing(op));
}

bool fails_if(Rewriter& rw, const Node& owner, const Graph& branch, const Condition& condition) {
  if (std::ranges::any_of(owner.outputs, [&](ValueId id) { return id == kAbsent || rw.uses.count(id) == 0; }))
    return false;
  const Facts::Scope scope(rw.knowledge.facts());
  return !rw.knowledge.facts().assume({condition}) || !rw.inference.could_run(branch);
}

bool holds_exactly(DType wide, DType narrow) {
  if (is_integer(narrow) && is_float(wide)) return narrow == DType::Bool;
  if (is_integer(narrow)) return is_integer(wide) && bits_of(narrow) < 64 && range_of(narrow).within(range_of(wide));
  return is_float(narrow) && is_float(wide) && bits_of(narrow) < bits_of(wide);
}

}  // namespace

bool merge_duplicate_constant(Rewriter& rw, const Node& node) {
  const ValueId id = node.output(0);
  if (rw.literal(id) == nullptr) return false;
  const ValueId first = rw.first_equal_constant(id);
  return first != id && !rw.uses.is_output(id) && rw.replace(node, first, Gain::NoLoss);
}

bool merge_common_subexpression(Rewriter& rw, const Node& node) {
  if (node.inputs.empty() || node.has_subgraphs || node.callee != nullptr) return rw.decline("it is no plain function");
  const auto found = rw.index.nodes.find(hash_of(node));
  while (found != rw.index.nodes.end() && !found->second.empty() && rw.uses.is_removed(*found->second.back()))
    found->second.pop_back();
  if (found == rw.index.nodes.end() || found->second.empty()) return rw.decline("no earlier node computes the same");
  // An unknown operator may be random too.
  if (find_operator(node) == nullptr || has_trait(node, kRandom)) return rw.decline("each run of it may differ");
  if (rw.is_hazard(*found->second[0])) return rw.decline("runtimes disagree on it");
  if (!target::Quirks::may_share(rw.model, node)) return rw.decline("it is part of a quantised unit");
  // A branch may know the value of an outer condition or count. Shared, that value could turn a failure of the
  // branch, which runs rarely or never, into one that stops the model from loading.
  const auto can_share = [&](ValueId id) {
    if (id == kAbsent) return true;
    const Tensor& tensor = rw.knowledge[id];
    const bool is_outer = rw.model[id].graph != rw.model[std::ranges::max(node.outputs)].graph;
    const bool steers = (tensor.dtype == DType::Bool || is_integer(tensor.dtype)) && product(tensor.shape) == 1;
    const bool is_known = tensor.has_values && !tensor.values.empty() && !tensor.values[0].is_unknown() &&
                          !traits_of(tensor.values[0]).unbacked;
    return rw.can_use(id) && (!is_outer || !steers || is_known);
  };
  const auto twin = std::find_if(found->second.rbegin(), found->second.rend(), [&](const Node* other) {
    return computes_same(*other, node) && std::ranges::all_of(other->outputs, can_share);
  });
  return twin != found->second.rend() && rw.replace(std::array{&node}, (*twin)->outputs, Gain::NoLoss);
}

// If the model fails whenever the other branch is taken, this one can stand alone, provided that it fails then too.
bool inline_known_branch(Rewriter& rw, const Node& node) {
  const Tensor condition = rw.tensor(node.input(0));
  if (!condition.has_integers() || condition.values.size() != 1) return false;
  const Condition holds = not_equal(condition.values[0], 0);
  const std::array taken{holds, !holds};
  const Op op = rw.op(node);
  const std::array branches{op.required("then_branch", AttributeType::Graph).graph,
                            op.required("else_branch", AttributeType::Graph).graph};
  for (const std::size_t side : {0U, 1U}) {
    Graph& branch = *branches[side];
    if (!branch.inputs.empty() || !branch.listed_initializers.empty() || branch.outputs.size() != node.outputs.size())
      continue;
    const bool is_only_way = rw.settings.only_branches.contains(&branch);
    if (proves(taken[side]) || (is_only_way && fails_if(rw, node, branch, taken[1 - side])))
      return rw.inline_branch(node, branch);
  }
  return false;
}

bool drop_no_op(Rewriter& rw, const Node& node) {
  if (node.is("Identity")) return rw.replace(node, node.input(0), Gain::Some);
  const Tensor result = rw.tensor(node.output(0));
  if (result.dtype == DType::Undefined) return false;
  const bool keeps_shape = node.op_type.starts_with("Cast") || node.is("Dropout");
  if (!keeps_shape && !result.ranked) return false;
  const auto index = unchanged_input(rw, node);
  if (!index) return false;
  const Tensor source = rw.tensor(node.input(*index));
  const bool is_same =
      source.dtype == result.dtype && (keeps_shape || (source.ranked && same_shape(source.shape, result.shape)));
  return is_same && rw.replace(node, node.input(*index), Gain::NoLoss);
}

// Cast(Cast(x)) -> Cast(x), where the first loses nothing. CastLike needs only its second input's type.
bool merge_casts(Rewriter& rw, const Node& node) {
  const DType to = rw.knowledge[node.output(0)].dtype;
  if (!is_integer(to) && !is_float(to)) return false;
  ValueId source = node.input(0);
  Capture original;
  if (match(rw, source, op("Cast", original).shared()) &&
      holds_exactly(rw.knowledge[source].dtype, rw.knowledge[original].dtype))
    source = original;
  if (source == node.input(0) && node.is("Cast")) return false;
  const ValueId result = rw.knowledge[source].dtype == to
                             ? source
                             : rw.emit("Cast", {source}, {int_attribute("to", static_cast<std::int64_t>(to))});
  return rw.replace(node, result, node.is("Cast") ? Gain::Some : Gain::NoLoss);
}

}  // namespace slicewise::rewrite
