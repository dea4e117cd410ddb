#include "ops/mapping.h"

#include "ops/mappings/mappings.h"
#include "ops/operators.h"

namespace slicewise {
namespace {

using MappingRule = void (*)(mappings::Mapper&);

MappingRule find_rule(const Node& node) {
  static const auto kIndex = [] {
    HashMap<std::string, MappingRule> index;
    for (const auto rows : {mappings::movement_rows(), mappings::arithmetic_rows(), mappings::layer_rows()}) {
      for (const mappings::Row& row : rows) {
        for (const std::string_view name : split_outside_brackets(row.names, ' ')) index.emplace(name, row.rule);
      }
    }
    return index;
  }();
  if (const auto found = kIndex.find(node.operator_name()); found != kIndex.end()) return found->second;
  return node.domain.empty() && has_trait(node, kElementwise) ? mappings::map_elementwise : nullptr;
}

}  // namespace

bool Mapping::is_plain(Label label) const {
  const auto is_linked = [&](const AxisUse& use) { return use.label == label && use.link; };
  const auto is_direct = [&](const OperandUse& input) { return std::ranges::none_of(input.axes, is_linked); };
  const auto has_it = [&](const AxisUses& axes) {
    return find_label(axes, label) && std::ranges::none_of(axes, is_linked);
  };
  return label != kNoLabel && std::ranges::all_of(inputs, is_direct) && std::ranges::all_of(outputs, has_it);
}

std::optional<Mapping> find_mapping(Op& op) {
  const MappingRule rule = find_rule(op.node);
  const Operator* known = find_operator(op.node);
  if (rule == nullptr || known == nullptr || op.opset < known->since || op.opset > newest_opset(op.node.domain))
    return std::nullopt;
  if (op.node.callee != nullptr || op.knowledge().findings().hazards.contains(op.node.id)) return std::nullopt;
  try {
    mappings::Mapper mapper(op);
    rule(mapper);
    return std::move(mapper.mapping);
  } catch (const Undetermined&) {
    return std::nullopt;
  }
}

std::optional<std::size_t> find_label(std::span<const AxisUse> axes, Label label) {
  const auto found = std::ranges::find(axes, label, &AxisUse::label);
  return found != axes.end() ? std::optional<std::size_t>(found - axes.begin()) : std::nullopt;
}

SmallVector<AxisGroup> axis_groups(Shape from, Shape to) {
  SmallVector<AxisGroup> groups;
  std::size_t i = 0;
  std::size_t k = 0;
  while (true) {
    while (i < from.size() && from[i] == 1) ++i;
    while (k < to.size() && to[k] == 1) ++k;
    if (i == from.size() || k == to.size()) return groups;
    AxisGroup group{i, from.size(), k, to.size()};
    // The smallest ends at which the volumes agree, both before and after, since a size may be 0.
    for (std::size_t a = from.size(); a > i; --a) {
      for (std::size_t b = to.size(); b > k; --b) {
        const bool agrees = product(from.subspan(i, a - i)) == product(to.subspan(k, b - k)) &&
                            product(from.subspan(a)) == product(to.subspan(b));
        if (agrees) group = {i, a, k, b};
      }
    }
    groups.push_back(group);
    i = group.from_end;
    k = group.to_end;
  }
}

std::optional<BatchPlace> place_on_axis(Shape shape, std::size_t axis, Dim stride, Dim items) {
  const Dim after = product(shape.subspan(axis + 1));
  const auto inner = after == 0 || stride == 0 ? std::nullopt : divide_exactly(stride, after);
  return inner && divide_exactly(shape[axis], *inner * items) ? std::optional(BatchPlace{axis, *inner}) : std::nullopt;
}

}  // namespace slicewise
