// The families of signatures, as text.
#pragma once

#include <array>
#include <span>
#include <string_view>

namespace slicewise::signatures {

struct Row {
  std::string_view name;
  std::string_view versions;
};

using Rows = std::span<const Row>;

Rows control_flow_rows();
Rows convolution_rows();
Rows elementwise_rows();
Rows generating_rows();
Rows image_rows();
Rows indexing_rows();
Rows layer_rows();
Rows matrix_rows();
Rows ml_rows();
Rows quantization_rows();
Rows reducing_rows();
Rows reshaping_rows();
Rows sequence_rows();
Rows signal_rows();
Rows slicing_rows();
Rows value_dependent_rows();

}  // namespace slicewise::signatures
