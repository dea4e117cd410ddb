// Small models for the tests of the writer.
#pragma once

#include "formats/onnx/read.h"
#include "formats/onnx/save.h"
#include "ir/attributes.h"
#include "ir/weights.h"

namespace slicewise {

inline void start_model(Model& model) {
  model.ir_version = 9;
  model.main = &model.add_graph(nullptr, {});
  set_opset(model, *model.main, "", 18);
}

/// Adds a node without inputs, whose result is an output of the graph.
inline Node& add_source_node(Model& model, Graph& graph, std::string_view output,
                             std::span<const Attribute> attributes = {}) {
  const ValueId id = model.add_value({.name = output, .graph = &graph});
  Node& node = model.add_node(
      {.op_type = "Source", .outputs = {model.arena.make(id), 1}, .attributes = model.arena.copy(attributes)});
  graph.nodes.push_back(&node);
  graph.outputs.push_back({id});
  return node;
}

inline std::string bytes_of(const Model& model) {
  std::string bytes;
  onnx::serialize_model(model, [&](std::size_t size) {
    bytes.resize(size);
    return bytes.data();
  });
  return bytes;
}

struct ReadModel {
  explicit ReadModel(const std::filesystem::path& path) : source(path) { onnx::read_model(source, model); }
  explicit ReadModel(std::string encoded) : bytes(std::move(encoded)), source(std::string_view(bytes)) {
    onnx::read_model(source, model);
  }

  Value& initializer(std::size_t index) { return model[model.main->initializers.at(index)]; }

  std::string bytes;
  platform::Source source;
  Model model;
};

}  // namespace slicewise
