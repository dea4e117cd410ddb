// TensorRT's plugins.
#include "ops/families/rules.h"

namespace slicewise::rules {
namespace {

// Each image's detections are padded to a fixed number. Output 0 says how many are real.
void infer_efficient_nms(Op& op) {
  const Dim batch = op.shape(0, 1)[0];
  const Dim detections = op.positive("max_output_boxes");
  op.set(0, {batch, 1});
  op.set(1, {batch, detections, 4});
  op.set(2, {batch, detections});
  op.set(3, {batch, detections});
}

constexpr auto kTensorrtOperators = std::to_array<Operator>({
    {"EfficientNMS_TRT", {2, 3, 4}, {DType::Int32, like(0), like(0), DType::Int32}, infer_efficient_nms},
});

}  // namespace

Family tensorrt_family() { return {"", kTensorrtOperators}; }

}  // namespace slicewise::rules
