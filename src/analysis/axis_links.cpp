#include "analysis/axis_links.h"

#include <numeric>

#include "ops/families/slicing.h"
#include "ops/families/sliding.h"

namespace slicewise {
namespace {

Link self_padded_link(const rules::Sliding& window, Dim size, bool pads_end_more) {
  const Dim total = (ceil_div(size, window.stride) - 1) * window.stride + window.reach() - size;
  const Dim before = pads_end_more ? floor_div(total, 2) : ceil_div(total, 2);
  if (proves(at_least(total, 0))) return {-before, window.reach() - 1 - before, window.stride};
  // Where the windows leave elements over, runtimes differ on how many of those come first.
  return {-max(before, 0), window.reach() - 1 - min(before, total), window.stride};
}

}  // namespace

std::optional<Mapping> find_reading(Op& op) {
  constexpr std::size_t kFirstSpatial = 2;
  auto mapping = find_mapping(op);
  const Node& node = op.node;
  const bool is_pool = node.is("MaxPool") || node.is("AveragePool") || node.is("LpPool");
  if (!mapping || !(is_pool || node.is("Conv")) || !op.word("auto_pad").starts_with("SAME")) return mapping;
  const auto listed = op.integers("kernel_shape");
  const Dims pooled(listed.begin(), listed.end());
  const auto windows = rules::read_windows(op, is_pool ? Shape(pooled) : op.shape(1).subspan(kFirstSpatial));
  for (std::size_t k = 0; k < windows.size(); ++k) {
    const std::size_t axis = kFirstSpatial + k;
    if (windows[k].stride == 1 || windows[k].dilation != 1) continue;
    const Link link = self_padded_link(windows[k], op.shape(0)[axis], op.word("auto_pad") == "SAME_UPPER");
    mapping->inputs[0].axes[axis] = {static_cast<Label>(axis), false, link};
    mapping->outputs[0][axis] = {static_cast<Label>(axis)};
  }
  return mapping;
}

std::vector<AxisLink> axis_links(Op& op, const Mapping& mapping) {
  const bool mirrors = op.node.is("Pad") && op.word("mode", "constant") != "constant";
  std::vector<AxisLink> links;
  for (std::size_t i = 0; i < mapping.inputs.size(); ++i) {
    const AxisUses& uses = mapping.inputs[i].axes;
    if (uses.empty() || mapping.size_operand == i) continue;
    const std::size_t rank = op.shape(i).size();
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const AxisUse& use = uses[uses.size() - rank + axis];
      for (std::size_t k = 0; use.label != kNoLabel && k < mapping.outputs.size(); ++k) {
        const auto place = find_label(mapping.outputs[k], use.label);
        if (!place || op.node.output(k) == kAbsent) continue;
        // No operator has a link on both sides.
        const Link link = use.link.value_or(mapping.outputs[k][*place].link.value_or(Link()));
        links.push_back({i, axis, k, *place, link, use.broadcasts});
        if (!mirrors || !use.link) continue;
        const auto [before, after] = rules::pad_amounts(op)[axis];
        links.back().link = Link::shifted(-before);
        links.back().head = before + 1;
        links.back().tail = after + 1;
      }
    }
  }
  return links;
}

Link regrouping_link(std::int64_t from_inner, std::int64_t to_inner) {
  const std::int64_t common = std::gcd(from_inner, to_inner);
  return {0, to_inner / common - 1, to_inner / common, from_inner / common};
}

std::optional<AxisScale> AxisScale::times(Dim numerator, Dim denominator) const {
  const std::int64_t above = (numerator * up).constant().value_or(0);
  const std::int64_t below = (denominator * down).constant().value_or(0);
  if (std::min(above, below) < 1 || std::max(above, below) > kMaxSize) return std::nullopt;
  const std::int64_t common = std::gcd(above, below);
  return AxisScale{above / common, below / common};
}

}  // namespace slicewise
