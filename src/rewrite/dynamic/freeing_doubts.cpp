// Refuses to free a dim where a constant may have been computed from its old size.
#include "ops/families/slicing.h"
#include "ops/operators.h"
#include "rewrite/dynamic/freer.h"

namespace slicewise::rewrite {
namespace {

// How far a float32 reciprocal may be from the true one, with room to spare.
constexpr double kReciprocalError = 1e-6;

// The operand that counts elements along an axis.
std::optional<std::size_t> length_operand(const Node& node) {
  constexpr std::size_t kSequenceLengths = 4;
  if (node.is("LSTM") || node.is("GRU") || node.is("RNN")) return kSequenceLengths;
  if (node.is("ReverseSequence") || node.is("TopK")) return 1;
  return std::nullopt;
}

bool is_scaled_by(double number, std::int64_t count) {
  const auto whole = static_cast<double>(count);
  return count > 1 && (number == whole || std::abs(number * whole - 1) < kReciprocalError);
}

}  // namespace

// An operand that runs along a freed axis with a fixed length.
void Freer::require_no_table(const Node& node, const Mapping& mapping) {
  HashSet<Label> freed;
  SmallVector<std::pair<Label, ValueId>> fixed;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == kAbsent) continue;
    const AxisUses& uses = mapping.inputs[i].axes;
    const Shape shape = shape_of(node.inputs[i]);
    for (std::size_t axis = 0; uses.size() >= shape.size() && axis < shape.size(); ++axis) {
      const AxisUse& use = uses[uses.size() - shape.size() + axis];
      if (use.label == kNoLabel || use.link || (node.is("Concat") && axis == mapping.axis)) continue;
      if (is_freed(node.inputs[i], axis)) freed.insert(use.label);
      if (shape[axis].constant() > 1) fixed.emplace_back(use.label, node.inputs[i]);
    }
  }
  for (const auto& [label, id] : fixed) {
    if (freed.contains(label))
      refuse(text("{}, which is {}, has the old size built in", quote(model_[id].name), shape_of(id)));
  }
}

// A bound that counts from the start could as well have counted from the end.
void Freer::require_plain_bounds(const Node& node, Op& old, const Mapping& mapping) {
  const auto require = [&](Dim bound, std::size_t axis, bool is_plain) {
    if (!is_plain && is_freed(node.input(0), axis))
      refuse(
          text("the index {} could count from the start of {}, or from its end", bound, shape_of(node.input(0))[axis]));
  };
  if (node.is("Slice")) {
    for (const rules::AxisBounds& bounds : rules::slice_bounds(old)) {
      const std::int64_t start = bounds.start.constant().value_or(kMaxSize);
      const std::int64_t end = bounds.end.constant().value_or(0);
      // A second element that is also the last could be either.
      require(bounds.start, bounds.axis, start <= 0 || (start == 1 && old.shape(0)[bounds.axis] != 2));
      require(bounds.end, bounds.axis, end < 0 || end >= kMaxSize || (end == 1 && old.shape(0)[bounds.axis] != 2));
    }
  } else if (node.is("Concat") && model_[node.input(0)].is_input && is_freed(node.input(0), *mapping.axis)) {
    // As with a cache, whose length gave the new token its position.
    const auto is_fixed = [&](ValueId id) { return shape_of(id)[*mapping.axis].is_constant(); };
    if (std::ranges::any_of(node.inputs, is_fixed))
      refuse("what it appends could have been computed for the old length");
  } else if (node.is("Split")) {
    require(old_shape_of(node.output(0))[*mapping.axis], *mapping.axis, false);
  }
}

// Only the first element, and those counted from the end, are the same at every size.
void Freer::require_plain_indices(const Node& node, Op& old, const Mapping& mapping) {
  if (!node.op_type.starts_with("Gather") && !node.op_type.starts_with("Scatter")) return;
  const Tensor& indices = old.input(1);
  const bool is_edge =
      indices.has_integers() && indices.values.size() == 1 && indices.values[0].constant().value_or(1) <= 0;
  if (is_edge || dependent_.contains(node.input(1)) || model_[node.input(1)].is_input) return;
  const AxisUses& uses = mapping.inputs[0].axes;
  for (std::size_t axis = 0; axis < old.shape(0).size(); ++axis) {
    const bool is_indexed = uses.empty() || uses[axis].label == kNoLabel || node.op_type.starts_with("Scatter");
    if (is_indexed && is_freed(node.input(0), axis))
      refuse(text("its indices, {}, have the old size built in", quote(model_[node.input(1)].name)));
  }
}

// Padding to a multiple, or for the last stride, puts more at the end than at the start.
void Freer::require_plain_padding(const Node& node, Op& old) {
  const auto require = [&](std::size_t axis, Dim before, Dim after) {
    if (is_freed(node.input(0), axis) && after != 0 && after != before)
      refuse(text("it pads {} by {} and {}, which could have been computed from the old size",
                  shape_of(node.input(0))[axis], before, after));
  };
  const Shape shape = old.shape(0);
  if (node.is("Pad")) {
    const Tensor& pads = old.input(1);
    if (!pads.has_integers() || old.has(3)) refuse("it is not known how much it pads each axis");
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      require(axis, pads.values[axis], pads.values[shape.size() + axis]);
    return;
  }
  const Attribute* pads = node.attribute("pads");
  const Attribute* strides = node.attribute("strides");
  if (pads == nullptr || strides == nullptr || node.is("ConvTranspose")) return;
  const std::size_t spatial = strides->integers.size();
  for (std::size_t i = 0; pads->integers.size() == 2 * spatial && i < spatial; ++i) {
    if (strides->integers[i] > 1) require(shape.size() - spatial + i, pads->integers[i], pads->integers[spatial + i]);
  }
}

void Freer::require_no_length(const Node& node) {
  if (node.attribute("output_shape") != nullptr) refuse("its output_shape has the old size built in");
  if (node.is("Trilu") && node.input(1) != kAbsent) {
    const Tensor diagonal = fixed_.knowledge().current(node.input(1));
    const std::int64_t offset = diagonal.has_integers() ? diagonal.values[0].constant().value_or(0) : 0;
    if (offset < -1 || offset > 1) refuse(text("its diagonal {} could have been computed from the old size", offset));
  }
  const auto operand = length_operand(node);
  if (!operand || node.input(*operand) == kAbsent) return;
  const ValueId id = node.input(*operand);
  const Tensor lengths = fixed_.knowledge().current(id);
  if (!lengths.has_integers() && model_[id].initializer != nullptr)
    refuse(text("its lengths, {}, have the old size built in", quote(model_[id].name)));
  if (!lengths.has_integers()) return;
  for (const Dim length : lengths.values) {
    if (const auto size = size_that_was(length))
      refuse(text("its length {} could be that number or {}", length, *size));
  }
}

// A mean that is spelled as a sum and a division, or arithmetic on positions.
void Freer::require_no_count(const Node& node) {
  const ValueId result = node.output(0);
  if (node.is("ReduceSum") || node.is("ReduceSumSquare") || node.is("ReduceL1")) {
    const auto terms = divide_exactly(product(old_shape_of(node.input(0))), product(old_shape_of(result)));
    if (has_freed_axis(node.input(0)) && terms && terms->is_constant()) {
      const auto now = divide_exactly(product(shape_of(node.input(0))), product(shape_of(result)));
      if (!now || !now->is_constant()) summed_[result] = terms->offset();
    }
    return;
  }
  std::optional<std::int64_t> terms;
  for (const ValueId id : node.inputs) {
    if (const auto found = summed_.find(id); found != summed_.end()) terms = found->second;
  }
  const bool is_arithmetic = has_trait(node, kElementwise);
  if (terms && (is_arithmetic || has_trait(node, kKeepsOrder))) summed_[result] = *terms;
  for (const ValueId id : node.inputs) {
    if (!is_arithmetic || id == kAbsent) continue;
    const Tensor operand = fixed_.knowledge().current(id);
    if (operand.has_integers() && operand.values.size() == 1) {
      if (const auto size = size_that_was(operand.values[0]))
        refuse(text("its operand {} could be that number or {}", operand.values[0], *size));
    } else if (operand.reals.size() == 1 && (node.is("Div") || node.is("Mul"))) {
      const double number = operand.element(0).as_real().constant().value_or(0);
      if (terms && (is_scaled_by(number, *terms) || is_scaled_by(number, *terms - 1)))
        refuse(
            text("it scales a sum of {} terms by {}, which could be that number or follow the size", *terms, number));
    }
  }
}

// What was computed from the sizes alone is a constant by now.
void Freer::require_no_constant_result(ValueId id) {
  const Node* producer = model_[id].producer;
  const ValueId source = producer != nullptr && producer->is("Identity") ? producer->input(0) : id;
  const Node* maker = model_[source].producer;
  const bool is_constant =
      maker != nullptr ? maker->is("Constant") || maker->is("ConstantOfShape") : !model_[source].is_input;
  subject_ = text("output {}", quote(model_[id].name));
  if (is_constant) refuse("it is a constant, which could have been computed from the old size");
}

}  // namespace slicewise::rewrite
