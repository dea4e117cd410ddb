// Operators and attributes that were gone by opset 10.
#include <numeric>

#include "rewrite/convert/steps.h"

namespace slicewise::convert {
namespace {

// Gives input 1 as many last axes of size 1 as make it start at this axis of input 0.
void align_at(Edit& edit, std::int64_t axis) {
  const std::int64_t missing = edit.rank(0) - edit.from_front(axis) - edit.rank(1);
  if (missing <= 0) return;
  Integers axes(static_cast<std::size_t>(missing));
  std::iota(axes.begin(), axes.end(), edit.rank(1));
  edit.set_input(1, edit.emit("Unsqueeze", {edit.input(1), edit.int_list(axes)}));
}

ValueId times_attribute(Edit& edit, ValueId x, std::string_view name) {
  return edit.emit("Mul", {x, edit.scalar(edit.number(name, 1), x)});
}

ValueId spell_crop(Edit& edit) {
  const Integers border = edit.integers("border");
  const Integers kept = edit.integers("scale");
  if (border.size() != 4) refuse("its border does not have 4 entries");
  const auto before_end = [](std::int64_t margin) { return margin == 0 ? kInt64Max : -margin; };
  const Integers ends = kept.size() == 2 ? Integers{border[1] + kept[0], border[0] + kept[1]}
                                         : Integers{before_end(border[3]), before_end(border[2])};
  return edit.emit("Slice",
                   {edit.input(0), edit.int_list({border[1], border[0]}), edit.int_list(ends), edit.int_list({2, 3})});
}

ValueId spell_image_scaler(Edit& edit) {
  const ValueId scaled = times_attribute(edit, edit.input(0), "scale");
  const Attribute* bias = edit.attribute("bias");
  if (bias == nullptr || bias->literal == nullptr) return scaled;
  const std::array<std::int64_t, 3> dims{bias->literal->count(), 1, 1};
  const ValueId channels = edit.constant({.dtype = DType::Float, .dims = dims, .bytes = bias->literal->bytes});
  return edit.emit("Add", {scaled, edit.cast(channels, edit.dtype(0))});
}

}  // namespace

void name_type_by_number(Edit& edit) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"FLOAT", "UINT8", "INT8", "UINT16", "INT16", "INT32", "INT64", "STRING", "BOOL",
                                       "FLOAT16", "DOUBLE", "UINT32", "UINT64"});
  const auto* found = std::ranges::find(kNames, edit.word("to", {}));
  if (found != kNames.end()) edit.set("to", 1 + (found - kNames.begin()));
}

void align_legacy_broadcast(Edit& edit) {
  if (edit.integer("broadcast", 0) != 0 && edit.attribute("axis") != nullptr) align_at(edit, edit.integer("axis", 0));
  edit.remove("broadcast");
  edit.remove("axis");
}

// A list of slopes was one for each channel.
void align_legacy_slope(Edit& edit) {
  if (edit.rank(1) == 1) align_at(edit, 1);
}

void list_upsample_scales(Edit& edit) {
  if (edit.word("mode", {}) == "bilinear") edit.set_word("mode", "linear");
  if (edit.attribute("scales") != nullptr) return;
  const std::array scales{1.0F, 1.0F, edit.number("height_scale", 1), edit.number("width_scale", 1)};
  edit.set(floats_attribute(edit.arena(), "scales", scales));
  edit.remove("height_scale");
  edit.remove("width_scale");
}

// Without `spatial`, the statistics have the shape of one item of the batch.
void drop_spatial(Edit& edit) {
  if (edit.integer("spatial", 1) != 0 || edit.rank(1) == 1) return edit.remove("spatial");
  if (edit.node.outputs.size() > 1) refuse("it is in training mode, and not spatial");
  const ValueId x = edit.input(0);
  const ValueId variance = edit.emit("Add", {edit.input(4), edit.scalar(edit.number("epsilon", 1e-5F), x)});
  const ValueId factor = edit.emit("Div", {edit.input(1), edit.emit("Sqrt", {variance})});
  const ValueId centred = edit.emit("Sub", {x, edit.input(3)});
  edit.replace_by(edit.emit("Add", {edit.emit("Mul", {centred, factor}), edit.input(2)}));
}

void list_normalized_axes(Edit& edit) {
  const Integers axes = edit.integer("across_channels", 0) != 0 ? Integers{0, 1, 2, 3} : Integers{0, 2, 3};
  if (edit.integer("normalize_variance", 1) == 0) {
    const ValueId mean = edit.emit("ReduceMean", {edit.input(0), edit.int_list(axes)});
    return edit.replace_by(edit.emit("Sub", {edit.input(0), mean}));
  }
  edit.remove("across_channels");
  edit.remove("normalize_variance");
  edit.set_list("axes", axes);
}

// In opset 8, Scan took the sequences' lengths first, and every operand had a batch axis.
void drop_scan_batch(Edit& edit) {
  if (edit.has(0)) refuse("it has sequence lengths, which are gone there");
  const std::size_t count = edit.node.inputs.size();
  for (std::size_t i = 1; i < count; ++i) {
    if (edit.rank(i) == 0 || edit.shape(i)[0] != Dim(1))
      refuse("its batch may not be 1, and it has no batch axis there");
    edit.set_input(i - 1, edit.emit("Squeeze", {edit.input(i), edit.int_list({0})}));
  }
  edit.keep_inputs(count - 1);
  if (edit.attribute("directions") != nullptr) edit.set_list("scan_input_directions", edit.integers("directions"));
  edit.remove("directions");
  for (std::size_t i = 0; i < edit.node.outputs.size(); ++i) {
    edit.emit("Unsqueeze", {edit.take_output(i), edit.int_list({0})});
    edit.give_output();
  }
}

void spell_experimental(Edit& edit) {
  const Node& node = edit.node;
  const ValueId x = edit.input(0);
  if (node.is("DynamicSlice")) return edit.become("Slice");
  if (node.is("Crop")) return edit.replace_by(spell_crop(edit));
  if (node.is("ImageScaler")) return edit.replace_by(spell_image_scaler(edit));
  if (node.is("Scale")) return edit.replace_by(times_attribute(edit, x, "scale"));
  if (node.is("Affine")) {
    const ValueId scaled = times_attribute(edit, x, "alpha");
    return edit.replace_by(edit.emit("Add", {scaled, edit.scalar(edit.number("beta", 0), x)}));
  }
  const ValueId curve = edit.emit(node.is("ScaledTanh") ? "Tanh" : "Softplus", {times_attribute(edit, x, "beta")});
  edit.replace_by(times_attribute(edit, curve, "alpha"));
}

}  // namespace slicewise::convert
