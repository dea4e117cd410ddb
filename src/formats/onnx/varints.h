// Tensors whose elements are a list of varints.
#pragma once

#include "ir/graph.h"

namespace slicewise::onnx {

/// Gives a short list its `bytes`. A long one is weights, and gets a recipe that decodes it when it is read.
void read_varints(Literal& literal, Model& model);

/// Six-bit floats are packed in raw bytes, but take a varint each. Either way they get a recipe.
void read_six_bit_floats(Literal& literal, Model& model);

}  // namespace slicewise::onnx
