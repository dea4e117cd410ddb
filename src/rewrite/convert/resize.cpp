// Upsample and Resize. Before opset 11, coordinates were asymmetric, and `nearest` rounded down on an axis that grows
// and up on one that shrinks.
#include <cmath>

#include "rewrite/convert/steps.h"

namespace slicewise::convert {
namespace {

constexpr std::string_view kCoordinates = "coordinate_transformation_mode";

bool none_shrinks(std::span<const float> scales) {
  return std::ranges::all_of(scales, [](float scale) { return scale >= 1; });
}

bool none_grows(std::span<const float> scales) {
  return std::ranges::all_of(scales, [](float scale) { return scale <= 1; });
}

std::vector<float> scales_for_sizes(const Edit& edit) {
  const auto from = as_constants(edit.shape(0));
  const Integers to = edit.constant_integers(3, "sizes");
  if (!from || from->size() != to.size()) refuse("it has sizes, and those of its input are not fixed");
  std::vector<float> scales;
  for (std::size_t i = 0; i < to.size(); ++i) {
    const auto before = static_cast<float>((*from)[i]);
    const auto after = static_cast<float>(to[i]);
    const float scale = scales.emplace_back(after / before);
    if (std::floor(before * scale) != after) refuse("no scale takes a size of {} to {}", (*from)[i], to[i]);
  }
  return scales;
}

}  // namespace

void resize_to_upsample(Edit& edit) {
  const auto scales = edit.known_floats(1);
  if (!scales || !none_shrinks(*scales)) refuse("it may shrink its input, which Upsample cannot");
  edit.become("Upsample");
}

void state_resize_modes(Edit& edit) {
  ValueId scales = edit.input(1);
  if (edit.word("mode", "nearest") == "nearest") {
    const auto known = edit.known_floats(1);
    const bool only_grows = edit.original_operator == "Upsample" || (known && none_shrinks(*known));
    const bool only_shrinks = !only_grows && known && none_grows(*known);
    if (!only_grows && !only_shrinks) {
      const ValueId one = edit.scalar(1, scales);
      const Attribute asymmetric = string_attribute(edit.arena(), kCoordinates, "asymmetric");
      const Attribute up = string_attribute(edit.arena(), "nearest_mode", "ceil");
      const ValueId shrinking = edit.emit("Min", {scales, one});
      edit.set_input(0, edit.emit("Resize", {edit.input(0), kAbsent, shrinking}, {asymmetric, up}));
      scales = edit.emit("Max", {scales, one});
    }
    edit.set_word("nearest_mode", only_shrinks ? "ceil" : "floor");
  }
  edit.set_word(kCoordinates, "asymmetric");
  edit.set_input(2, scales);
  edit.set_input(1, edit.float_list({}));
}

void imply_resize_modes(Edit& edit) {
  if (edit.word(kCoordinates, "half_pixel") != "asymmetric") refuse("its coordinates are not 'asymmetric'");
  const std::string_view mode = edit.word("mode", "nearest");
  if (mode == "cubic") refuse("its mode is 'cubic'");
  if (!edit.is_empty(3)) edit.set_input(2, edit.float_list(scales_for_sizes(edit)));
  if (mode == "nearest") {
    const auto scales = edit.known_floats(2);
    if (!scales) refuse("its input 'scales' is not a constant");
    const std::string_view rounding = edit.word("nearest_mode", "round_prefer_floor");
    const bool is_same = (rounding == "floor" && none_shrinks(*scales)) || (rounding == "ceil" && none_grows(*scales));
    if (!is_same) refuse("it rounds coordinates in another way there");
  }
  for (const auto* name : {"cubic_coeff_a", "exclude_outside", "extrapolation_value", "nearest_mode"})
    edit.remove(name);
  edit.remove(kCoordinates);
  edit.set_input(1, edit.input(2));
  edit.keep_inputs(2);
}

void omit_empty_resize_inputs(Edit& edit) {
  for (const std::size_t i : {1U, 2U, 3U}) {
    if (edit.has(i) && edit.is_empty(i)) edit.set_input(i, kAbsent);
  }
  if (edit.word(kCoordinates, {}) != "tf_half_pixel_for_nn") return;
  // Those coordinates are half a pixel further on, so rounding them down is rounding the others half up.
  if (edit.word("mode", "nearest") != "nearest" || edit.word("nearest_mode", {}) != "floor")
    refuse("its coordinates, 'tf_half_pixel_for_nn', are gone there");
  edit.set_word(kCoordinates, "half_pixel");
  edit.set_word("nearest_mode", "round_prefer_ceil");
}

void fill_resize_inputs(Edit& edit) {
  for (const std::size_t i : {1U, 2U}) {
    if (!edit.has(i)) edit.set_input(i, edit.float_list({}));
  }
}

void resize_every_axis(Edit& edit) {
  edit.remove_if("antialias", 0);
  edit.remove_if("keep_aspect_ratio_policy", "stretch");
  const Integers axes = edit.integers("axes");
  edit.remove("axes");
  if (axes.empty()) return;
  if (edit.word(kCoordinates, {}) == "tf_crop_and_resize") refuse("it crops some of its axes");
  // Each new scale or size is one of the old, or else one of those that change nothing, which are put before them.
  const std::int64_t rank = edit.rank(0);
  Integers picks;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const auto listed = std::ranges::find(axes, axis, [&](std::int64_t each) { return edit.from_front(each); });
    picks.push_back(listed == axes.end() ? axis : rank + (listed - axes.begin()));
  }
  const bool has_sizes = !edit.is_empty(3);
  const std::size_t i = has_sizes ? 3 : 2;
  const ValueId neutral =
      has_sizes ? edit.emit("Shape", {edit.input(0)}) : edit.float_list(std::vector<float>(picks.size(), 1));
  const ValueId all = edit.emit("Concat", {neutral, edit.input(i)}, {int_attribute("axis", 0)});
  edit.set_input(i, edit.emit("Gather", {all, edit.int_list(picks)}));
  edit.set_input(1, kAbsent);
}

}  // namespace slicewise::convert
