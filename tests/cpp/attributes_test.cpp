// What is made or changed in memory is there when the model is read again.
#include <gtest/gtest.h>

#include "model_builder.h"

namespace slicewise {
namespace {

TEST(Attributes, OfEveryKindAreWritten) {
  Model model;
  start_model(model);
  Arena& arena = model.arena;
  Graph& body = model.add_graph(model.main, model.main->opsets);
  add_source_node(model, body, "inner");
  const Literal seven{.dtype = DType::Uint8, .bytes = "\x07"};
  const std::array shape{Extent{3}};
  add_source_node(
      model, *model.main, "y",
      std::array{int_attribute("i", -4), float_attribute("f", 0.5F), string_attribute(arena, "s", "edge"),
                 ints_attribute(arena, "is", std::array<std::int64_t, 2>{1, -2}),
                 floats_attribute(arena, "fs", std::array{1.5F, 2.5F}),
                 strings_attribute(arena, "ss", std::array<std::string_view, 2>{"", "b"}), tensor_attribute("t", seven),
                 graph_attribute("g", body), type_attribute(arena, "type", {.dtype = DType::Bool, .shape = shape})});

  const ReadModel read(bytes_of(model));
  const Node& node = *read.model.main->nodes.at(0);
  EXPECT_EQ(node.attribute("i")->integer, -4);
  EXPECT_EQ(node.attribute("f")->number, 0.5F);
  EXPECT_EQ(node.attribute("s")->text, "edge");
  EXPECT_EQ(node.attribute("is")->integers[1], -2);
  EXPECT_EQ(node.attribute("fs")->literal->float_at(1), 2.5);
  EXPECT_EQ(node.attribute("ss")->texts[1], "b");
  EXPECT_EQ(node.attribute("t")->literal->integer_at(0), 7);
  EXPECT_EQ(node.attribute("g")->graph->nodes.size(), 1U);
  EXPECT_EQ(node.attribute("g")->graph->other_fields.size(), 1U) << "a graph needs a name";
  EXPECT_EQ(node.attribute("type")->value_type->shape->front().size, 3);
}

TEST(Writer, FollowsChangesToTheModel) {
  Model model;
  start_model(model);
  add_source_node(model, *model.main, "y").domain = "acme";
  for (const std::string_view name : {"First", "Second"}) {
    Graph& body = model.add_graph(nullptr, model.main->opsets);
    add_source_node(model, body, "result");
    model.functions.push_back({.domain = "local", .name = name, .body = &body});
  }
  ReadModel first(bytes_of(model));
  Model& changed = first.model;
  EXPECT_EQ(bytes_of(changed), first.bytes);
  EXPECT_EQ(changed.main->nodes[0]->domain, "acme");

  changed.ir_version = 11;
  changed.functions.erase(changed.functions.begin());
  set_opset(changed, *changed.main, "", 24);
  set_opset(changed, *changed.main, "other", 2);
  set_opset(changed, *changed.functions[0].body, "", 23);
  declare(changed, changed.main->outputs[0], {.dtype = DType::Float16});
  Node& node = *changed.main->nodes[0];
  node.op_type = "Plain";
  node.domain = {};
  node.edited = true;

  const ReadModel second(bytes_of(changed));
  const Graph& graph = *second.model.main;
  EXPECT_EQ(second.model.ir_version, 11);
  EXPECT_EQ(graph.opset(), 24);
  EXPECT_EQ(graph.opset("other"), 2);
  ASSERT_EQ(second.model.functions.size(), 1U);
  EXPECT_EQ(second.model.functions[0].name, "Second");
  EXPECT_EQ(second.model.functions[0].body->opset(), 23);
  EXPECT_EQ(graph.outputs[0].declared->type.dtype, DType::Float16);
  EXPECT_TRUE(graph.nodes[0]->is("Plain"));
}

}  // namespace
}  // namespace slicewise
