#include "targets/onnxruntime/kernels.h"

namespace slicewise::target {
namespace {

// It loads no model of a later opset, so whoever asks for one has another runtime in mind.
constexpr std::int64_t kNewestLoadedOpset = 28;

struct KernelGap {
  std::string_view op_type;
  std::int64_t first;
  std::int64_t last = kNewestLoadedOpset;
  std::string_view types{};  // Separated by spaces. Empty for all.
};

constexpr std::string_view kFloat8s = "float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz";

// Of the CPU kernels of version 1.32.
constexpr auto kKernelGaps = std::to_array<KernelGap>({
    {"Bernoulli", 22},
    {"Clip", 7, 11, "float64"},
    {"DepthToSpace", 7, 10, "int8 uint8"},
    {"DequantizeLinear", 28},
    {"GlobalLpPool", 22},
    {"GridSample", 16, 19, "float64"},
    {"IsNaN", 13, 19, "bfloat16"},
    {"Max", 7, 7, "float64"},
    {"MaxPool", 7, 7, "float64"},
    {"MaxRoiPool", 22},
    {"Min", 7, 7, "float64"},
    {"Multinomial", 22},
    {"Optional", 28},
    {"OptionalGetElement", 28},
    {"OptionalHasElement", 28},
    {"Pad", 13, 20, "bfloat16"},
    {"QuantizeLinear", 28},
    {"RandomNormal", 22},
    {"RandomNormalLike", 22},
    {"RandomUniform", 22},
    {"RandomUniformLike", 22},
    {"Reshape", 19, 20, kFloat8s},
    {"RoiAlign", 22},
    {"Shape", 19, 20, kFloat8s},
    {"Swish", 25},
});

}  // namespace

bool lacks_kernel(std::string_view op_type, DType dtype, std::int64_t opset) {
  return std::ranges::any_of(kKernelGaps, [&](const KernelGap& gap) {
    if (opset < gap.first || opset > gap.last || gap.op_type != op_type) return false;
    return gap.types.empty() || contains(split_outside_brackets(gap.types, ' '), name_of(dtype));
  });
}

// It quantises such a node's result again, stating int8 as the type, and then makes the zero point uint8.
const Node* find_requantized(const Inferred& inferred, std::int64_t from, std::int64_t to) {
  constexpr std::int64_t kStatesQuantizedType = 21;
  constexpr auto kMovers =
      std::to_array<std::string_view>({"MaxPool", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"});
  if (from >= kStatesQuantizedType || to < kStatesQuantizedType || to > kNewestLoadedOpset) return nullptr;
  const Model& model = inferred.model;
  const auto is_dequantized_int8 = [&](ValueId id) {
    const Node* source = model[id].producer;
    if (source == nullptr || !source->is("DequantizeLinear")) return false;
    const ValueId integers = source->input(0);
    return inferred[integers].dtype == DType::Int8 && model[integers].initializer == nullptr &&
           small_volume(inferred[source->input(1)].shape, 1) == 1;
  };
  std::vector<const Node*> movers;
  HashSet<ValueId> quantized;
  for_each_graph(*model.main, [&](const Graph& graph) {
    for (const Node* node : graph.nodes) {
      if (node->is("QuantizeLinear")) quantized.insert(node->input(0));
      if (contains(kMovers, node->op_type) && is_dequantized_int8(node->input(0))) movers.push_back(node);
    }
  });
  std::erase_if(movers, [&](const Node* node) { return quantized.contains(node->output(0)); });
  return movers.empty() ? nullptr : movers.front();
}

bool is_extension(std::string_view op_type, std::int64_t opset) {
  return op_type == "SimplifiedLayerNormalization" || (op_type == "LayerNormalization" && opset < 17) ||
         (op_type == "ThresholdedRelu" && opset < 10) || (op_type == "MeanVarianceNormalization" && opset < 9);
}

// On a CPU it casts a MatMul's operands to float32. To fuse a Transpose that moves the first axis behind the other
// batch axes, it swaps that with the Cast, and leaves the graph half done if the operands then differ in rank.
bool crashes_in_float16(const Inferred& inferred, const Node& transpose, const Node& reader) {
  if (!transpose.is("Transpose") || !reader.is("MatMul")) return false;
  const Attribute* order = transpose.attribute("perm");
  if (order == nullptr || order->integers.size() < 3) return false;
  for (std::int64_t axis = 0; axis + 2 < std::ssize(order->integers); ++axis) {
    if (order->integers[axis] != axis + 1) return false;
  }
  const Tensor& left = inferred[reader.input(0)];
  const Tensor& right = inferred[reader.input(1)];
  return !left.ranked || !right.ranked || left.shape.size() != right.shape.size();
}

bool fails_in_float16(const Inferred& inferred, const Node& node) {
  // It takes an Expand from 1 to 0 for a no-op, unless that gives an output, which it would not with a Cast after it.
  if (node.is("Expand")) return contains(inferred[node.output(0)].shape, Dim(0));
  const Attribute* reduction = node.attribute("reduction");
  return (node.is("ScatterND") || node.is("ScatterElements")) && reduction != nullptr && reduction->text != "none";
}

SmallVector<Node*> fused_normalization(const Model& model, Node& last) {
  if (!last.is("Add")) return {};
  SmallVector<Node*> nodes{&last};
  for (const std::string_view op_type : {"Mul", "Div", "Sub", "ReduceMean"}) {
    const auto is_wanted = [&](ValueId id) { return model[id].producer != nullptr && model[id].producer->is(op_type); };
    const auto operands = nodes.front()->inputs;
    const auto found = std::ranges::find_if(operands, is_wanted);
    if (found == operands.end()) return {};
    nodes.insert(nodes.begin(), model[*found].producer);
  }
  return nodes;
}

}  // namespace slicewise::target
