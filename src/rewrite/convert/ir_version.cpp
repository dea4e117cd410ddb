#include "rewrite/convert/ir_version.h"

namespace slicewise::convert {
namespace {

// Before this IR version, every initializer is listed as an input, and is a constant all the same.
constexpr std::int64_t kUnlistedInitializers = 4;

struct Release {
  std::int64_t first_opset;
  std::int64_t ir_version;
};

constexpr auto kReleases = std::to_array<Release>(
    {{28, 14}, {25, 13}, {24, 12}, {23, 11}, {21, 10}, {19, 9}, {15, 8}, {12, 7}, {11, 6}, {10, 5}, {9, 4}, {1, 3}});

std::int64_t ir_version_of(std::int64_t opset) {
  return std::ranges::find_if(kReleases, [&](const Release& each) { return each.first_opset <= opset; })->ir_version;
}

}  // namespace

// Left among the inputs, they would become defaults that a caller may override.
void unlist_initializers(Model& model) {
  if (model.ir_version >= kUnlistedInitializers) return;
  model.ir_version = kUnlistedInitializers;
  for (const ValueId id : model.main->initializers) {
    model[id].is_input = false;
    model[id].declared = nullptr;
  }
  std::erase_if(model.main->inputs, [&](const Port& port) { return !model[port.value].is_input; });
  for_each_graph(*model.main, [](Graph& graph) { graph.listed_initializers.clear(); });
}

void raise_ir_version(Model& model, std::int64_t opset) {
  if (ir_version_of(opset) >= kUnlistedInitializers) unlist_initializers(model);
  model.ir_version = std::max(model.ir_version, ir_version_of(opset));
}

void lower_ir_version(Model& model, std::int64_t opset) {
  if (!model.functions.empty()) return;
  bool is_plain = true;
  for_each_graph(*model.main, [&](const Graph& graph) {
    for (const Node* node : graph.nodes) is_plain &= node->domain.empty();
    for (const ValueId id : graph.initializers) is_plain &= !model[id].initializer->is_sparse;
  });
  if (is_plain) model.ir_version = std::min(model.ir_version, std::max(ir_version_of(opset), kUnlistedInitializers));
}

void add_initializer(Model& model, ValueId id, const Literal& literal) {
  Value& value = model[id];
  value.initializer = &literal;
  if (model.ir_version < kUnlistedInitializers) {
    std::vector<Extent> shape;
    for (const std::int64_t size : literal.dims) shape.push_back({size, {}});
    value.graph = model.main;
    value.is_input = true;
    declare(model, model.main->inputs.emplace_back(Port{id}), {.dtype = literal.dtype, .shape = shape});
  }
  value.graph->initializers.push_back(id);
}

}  // namespace slicewise::convert
