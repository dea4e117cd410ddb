// What each opset changed, as an edit in each direction.
#pragma once

#include "rewrite/convert/edit.h"

namespace slicewise::convert {

/// Either form may be null, or leave the node as it is. If the target's signature does not take it then, it is refused.
struct Step {
  std::int64_t opset;
  std::string_view operators;  ///< Separated by spaces.
  void (*up)(Edit&);           ///< From the opset before.
  void (*down)(Edit&) = nullptr;
};

/// Oldest first.
std::span<const Step> all_steps();

/// Refuses unless the target opset takes the node as it now is.
void require_fit(const Edit& edit, const Conversion& conversion, std::int64_t from);

// legacy.cpp: operators and attributes that were gone by opset 10.
void name_type_by_number(Edit& edit);
void align_legacy_broadcast(Edit& edit);
void align_legacy_slope(Edit& edit);
void list_upsample_scales(Edit& edit);
void drop_spatial(Edit& edit);
void list_normalized_axes(Edit& edit);
void drop_scan_batch(Edit& edit);
void spell_experimental(Edit& edit);

// resize.cpp
void resize_to_upsample(Edit& edit);
void state_resize_modes(Edit& edit);
void imply_resize_modes(Edit& edit);
void omit_empty_resize_inputs(Edit& edit);
void fill_resize_inputs(Edit& edit);
void resize_every_axis(Edit& edit);

// operands.cpp: attributes that became inputs, and axes that came to mean something else.
void list_to_input(Edit& edit, std::string_view name, std::size_t i);
void input_to_list(Edit& edit, std::string_view name, std::size_t i);
void slice_bounds_to_inputs(Edit& edit);
void slice_bounds_to_attributes(Edit& edit);
void clip_bounds_to_inputs(Edit& edit);
void clip_bounds_to_attributes(Edit& edit);
void pads_to_inputs(Edit& edit);
void pads_to_attributes(Edit& edit);
void pad_every_axis(Edit& edit);
void reduced_axes_to_attribute(Edit& edit);
void count_axes_from_front(Edit& edit);
void softmax_on_one_axis(Edit& edit);
void softmax_on_last_axis(Edit& edit);
void count_split_outputs(Edit& edit);
void list_split_sizes(Edit& edit);
void drop_allowzero(Edit& edit);
void constant_as_tensor(Edit& edit);
void scale_each_channel(Edit& edit);

// spellings.cpp: newer operators in terms of older ones.
void spell_thresholded_relu(Edit& edit);
void spell_or_equal(Edit& edit);
void spell_celu(Edit& edit);
void spell_hard_swish(Edit& edit);
void spell_trilu(Edit& edit);
void spell_cast_like(Edit& edit);
void spell_shape_range(Edit& edit);
void spell_layer_normalization(Edit& edit);
void spell_mish(Edit& edit);
void spell_gelu(Edit& edit);
void spell_group_normalization(Edit& edit);
void spell_rms_normalization(Edit& edit);
void spell_swish(Edit& edit);
void spell_global_lp_pool(Edit& edit);

}  // namespace slicewise::convert
