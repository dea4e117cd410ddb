// A tensor's name with a key, as in "logits[:, -1:]".
#pragma once

#include "infer/inference.h"
#include "slicewise/slice.h"

namespace slicewise {

struct KeyedName {
  std::vector<ValueId> values;  ///< Of the main graph. A glob may match several.
  std::optional<std::string> key;
};

/// A name that the model has is taken as it is, brackets and all. Throws InputError if nothing matches.
KeyedName read_keyed_name(const Model& model, std::string_view typed);

/// Throws ModelError if the value is no tensor of a known rank.
Shape shape_to_slice(Inference& inference, ValueId id);

/// Applies the key to the tensor. Its names are the model's symbols, or else new sizes. What it needs in order to be
/// valid becomes a fact. Throws InputError for a bad key, and ModelError if the tensor has no rank.
Selection select_by_key(Inference& inference, ValueId id, std::string_view key);
/// The same, as if the tensor had this shape.
Selection select_by_key(Inference& inference, ValueId id, std::string_view key, Shape shape);

}  // namespace slicewise
