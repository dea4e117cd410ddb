// The domains and families of operators that are known.
#include "infer/rules/rules.h"

namespace slicewise {

std::int64_t newest_opset(std::string_view domain) {
  if (domain.empty()) return 29;
  if (domain == "ai.onnx.ml") return 5;
  constexpr std::array kWithOneOpset{"com.microsoft", "com.microsoft.nchwc", "ai.onnx.preview",
                                     "ai.onnx.preview.training", "TRT"};
  return contains(kWithOneOpset, domain) ? 1 : 0;
}

std::span<const OperatorFamily> operator_families() {
  using namespace rules;
  static const std::array kFamilies{
      OperatorFamily{"", elementwise_operators()},
      OperatorFamily{"", reshaping_operators()},
      OperatorFamily{"", slicing_operators()},
      OperatorFamily{"", indexing_operators()},
      OperatorFamily{"", generating_operators()},
      OperatorFamily{"", reducing_operators()},
      OperatorFamily{"", matrix_operators()},
      OperatorFamily{"", convolution_operators()},
      OperatorFamily{"", image_operators()},
      OperatorFamily{"", layer_operators()},
      OperatorFamily{"", quantization_operators()},
      OperatorFamily{"", signal_operators()},
      OperatorFamily{"", value_dependent_operators()},
      OperatorFamily{"", sequence_operators()},
      OperatorFamily{"", control_flow_operators()},
      OperatorFamily{"", experimental_operators()},
      OperatorFamily{"", tensorrt_operators()},
      OperatorFamily{"TRT", tensorrt_operators()},
      OperatorFamily{"ai.onnx.ml", ml_operators()},
      OperatorFamily{"ai.onnx.preview", preview_operators()},
      OperatorFamily{"ai.onnx.preview.training", training_operators()},
      OperatorFamily{"com.microsoft", microsoft_operators()},
      OperatorFamily{"com.microsoft", microsoft_attention_operators()},
      OperatorFamily{"com.microsoft", microsoft_packed_operators()},
      OperatorFamily{"com.microsoft", microsoft_recurrent_operators()},
      OperatorFamily{"com.microsoft", microsoft_text_operators()},
      OperatorFamily{"com.microsoft", microsoft_search_operators()},
      OperatorFamily{"com.microsoft.nchwc", blocked_layout_operators()},
  };
  return kFamilies;
}

}  // namespace slicewise
