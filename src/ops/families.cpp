// The domains and families of operators that are known.
#include "ops/families/rules.h"

namespace slicewise {

std::int64_t newest_opset(std::string_view domain) {
  if (domain.empty()) return 29;
  if (domain == "ai.onnx.ml") return 5;
  constexpr std::array kWithOneOpset{"com.microsoft", "com.microsoft.nchwc", "ai.onnx.preview",
                                     "ai.onnx.preview.training", "TRT"};
  return contains(kWithOneOpset, domain) ? 1 : 0;
}

std::span<const Family> all_families() {
  using namespace rules;
  static const std::array kFamilies{
      elementwise_family(),
      reshaping_family(),
      slicing_family(),
      indexing_family(),
      generating_family(),
      reducing_family(),
      matrix_family(),
      convolution_family(),
      image_family(),
      layer_family(),
      quantization_family(),
      signal_family(),
      value_dependent_family(),
      sequence_family(),
      control_flow_family(),
      experimental_family(),
      tensorrt_family(),
      Family{"TRT", tensorrt_family().operators},
      ml_family(),
      preview_family(),
      training_family(),
      microsoft_family(),
      microsoft_attention_family(),
      microsoft_packed_family(),
      microsoft_recurrent_family(),
      microsoft_text_family(),
      microsoft_search_family(),
      blocked_layout_family(),
  };
  return kFamilies;
}

}  // namespace slicewise
