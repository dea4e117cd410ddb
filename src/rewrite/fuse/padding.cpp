// Pads that the next node can do as it reads.
#include <cmath>

#include "ops/families/slicing.h"
#include "rewrite/fuse/factor.h"
#include "rewrite/fuse/fusions.h"

namespace slicewise::rewrite {
namespace {

std::optional<double> fill_of(Rewriter& rw, const Node& pad) {
  if (rw.op(pad).word("mode", "constant") != "constant") return std::nullopt;
  if (const Attribute* stated = pad.attribute("value")) return stated->number;
  return rw.input(pad, 2) == kAbsent ? 0 : read_number(rw, rw.input(pad, 2));
}

bool is_never_negative(Rewriter& rw, ValueId id) {
  const Node* clip = rw.producer(id, "Clip");
  if (clip != nullptr) return read_number(rw, rw.input(*clip, 1)) >= 0 && read_number(rw, rw.input(*clip, 2)) >= 0;
  return rw.producer(id, "Relu") != nullptr || rw.producer(id, "Sigmoid") != nullptr;
}

// A pool leaves its own pads out of a maximum, and by default out of an average too.
bool pool_takes(Rewriter& rw, const Node& pool, ValueId source, double fill, std::span<const std::int64_t> pads) {
  const Op op = rw.op(pool);
  const auto kernel = op.integers("kernel_shape");
  const auto is_dilated = [](std::int64_t dilation) { return dilation != 1; };
  if (op.flag("ceil_mode") || pool.outputs.size() > 1 || 2 * kernel.size() != pads.size()) return false;
  if (std::ranges::any_of(op.integers("dilations"), is_dilated)) return false;
  const Shape sizes = shape_of(rw, source).subspan(2);
  for (std::size_t i = 0; i < pads.size(); ++i) {
    // Every window must hold an element of the input, and must fit.
    const std::size_t axis = i % kernel.size();
    if (pads[i] >= kernel[axis] || !proves(at_least(sizes[axis], 1))) return false;
  }
  if (pool.is("MaxPool")) return fill == 0 && is_never_negative(rw, source);
  const bool has_own_pads = std::ranges::any_of(op.integers("pads"), [](std::int64_t pad) { return pad != 0; });
  return fill == 0 && (!has_own_pads || op.flag("count_include_pad"));
}

}  // namespace

// Conv(Pad(x)) -> Conv(x, pads=...). It fails for the same sizes.
bool fuse_padding(Rewriter& rw, const Node& node) {
  const Node* pad = rw.producer(node.input(0), "Pad");
  if (pad == nullptr || node.input(1) == node.input(0))
    return rw.decline("it reads no Pad, or has it as its weights too");
  const auto fill = fill_of(rw, *pad);
  const Op op = rw.op(node);
  const std::string_view automatic = op.word("auto_pad", "NOTSET");
  if (!fill || (automatic != "NOTSET" && automatic != "VALID"))
    return rw.decline("the Pad's fill is no constant, or the node chooses its own pads");
  Op padding = rw.op(*pad);
  const auto amounts = rules::pad_amounts(padding);
  if (amounts.size() < 3) return rw.decline("its input has no spatial axes");
  const std::size_t spatial = amounts.size() - 2;
  Integers pads(op.integers("pads"));
  if (pads.empty()) pads.resize(2 * spatial);
  if (pads.size() != 2 * spatial || (automatic == "VALID" && !op.integers("pads").empty()))
    return rw.decline("its own pads are malformed");
  for (std::size_t axis = 0; axis < amounts.size(); ++axis) {
    const std::int64_t before = amounts[axis].first.constant().value_or(-1);
    const std::int64_t after = amounts[axis].second.constant().value_or(-1);
    if (std::min(before, after) < 0 || std::max(before, after) > (axis < 2 ? 0 : kMaxSize))
      return rw.decline("the Pad crops, depends on sizes, or pads the batch or the channels");
    if (axis < 2) continue;
    pads[axis - 2] += before;
    pads[axis - 2 + spatial] += after;
  }
  const ValueId source = rw.input(*pad, 0);
  if (node.is("Conv") ? *fill != 0 : !pool_takes(rw, node, source, *fill, pads))
    return rw.decline("the node's own padding would give other values");
  SmallVector<Attribute> attributes{ints_attribute(rw.model.arena, "pads", pads)};
  if (node.is("AveragePool")) attributes.push_back(int_attribute("count_include_pad", 1));
  for (const Attribute& attribute : node.attributes) {
    if (!contains(std::array{"pads", "auto_pad", "count_include_pad"}, attribute.name)) attributes.push_back(attribute);
  }
  SmallVector<ValueId> inputs(node.inputs);
  inputs[0] = source;
  return rw.replace(node, rw.emit(node.op_type, inputs, attributes), Gain::NoLoss);
}

}  // namespace slicewise::rewrite
