// A model that was exported with several items becomes a model of one.
#include "ops/families/slicing.h"
#include "ops/operators.h"
#include "rewrite/dynamic/dynamic.h"
#include "rewrite/engine/builder.h"
#include "rewrite/engine/staging.h"

namespace slicewise::rewrite {
namespace {

Dims shape_of_one(Shape shape, BatchPlace place, Dim count) {
  Dims own(shape);
  own[place.axis] = floor_div(own[place.axis], count);
  return own;
}

ValueId first_item(Builder& builder, ValueId id, Shape shape, BatchPlace place, Dim count) {
  const Dim stride = place.stride(shape);
  const Dims by_item{floor_div(product(shape), stride * count), count, stride};
  Windows windows = rules::whole_windows(by_item);
  windows[1].count = 1;
  return builder.reshape(builder.slice(builder.reshape(id, by_item), by_item, windows),
                         shape_of_one(shape, place, count));
}

void shrink(Builder& builder, Inference& inference, const ItemTrace& trace, const Node& node, Dim count) {
  Model& model = builder.model;
  const auto shape_of = [&](ValueId id) { return inference.knowledge().current(id).shape; };
  const ValueId result = node.output(0);
  // Sizes stay those of the whole batch, like the constants that were folded from them.
  if ((node.is("Shape") || node.is("Size")) && trace.places.contains(node.input(0))) {
    return builder.assign_sizes(result, inference.knowledge().current(result));
  }
  const auto place = trace.places.find(result);
  if (place != trace.places.end() && has_trait(node, kKeepsOrder))
    return builder.assign(result, builder.reshape(node.input(0), shape_of_one(shape_of(result), place->second, count)));
  Node& copy = builder.place(node);
  if (place == trace.places.end()) return;
  Op op = inference.view(node, *model.main);
  const Mapping mapping = *find_mapping(op);
  if (node.is("Split") && mapping.axis == place->second.axis && op.list("split", 1)) {
    Dims lengths;
    for (const ValueId piece : node.outputs) lengths.push_back(floor_div(shape_of(piece)[*mapping.axis], count));
    if (op.has(1)) return put_input(model, copy, 1, builder.sizes(lengths));
    return put_attribute(model, copy, builder.list("split", *as_constants(lengths)));
  }
  if (const auto operand = mapping.size_operand)
    put_input(model, copy, *operand, builder.sizes(shape_of_one(shape_of(result), place->second, count)));
  if (const auto repeated = trace.repeated.find(&node); repeated != trace.repeated.end()) {
    for (const auto& [i, where] : repeated->second)
      put_input(model, copy, i, first_item(builder, node.inputs[i], shape_of(node.inputs[i]), where, count));
  }
}

}  // namespace

void keep_one_item(Model& model, const Options& options, std::span<const BatchAxis> axes, Dim count,
                   OutputAxes& outputs) {
  Inference inference(model, *model.main, options);
  const ItemTrace trace = trace_items(inference, axes, count);
  if (trace.stop) {
    fail<ModelError>("the model was exported with {} items, and {} {}: {}", count, model.describe(*trace.stop->node),
                     trace.stop->mixes ? "mixes them" : "may mix them", trace.stop->why);
  }
  Builder builder(model, inference.result());
  for (const Node* node : std::exchange(model.main->nodes, {})) {
    try {
      shrink(builder, inference, trace, *node, count);
    } catch (const Undetermined&) {
      fail<ModelError>("the shape of {} depends on values", model.describe(*node));
    }
  }
  for (Port& output : model.main->outputs) {
    const auto place = trace.places.find(output.value);
    const std::string name(model[output.value].name);
    const auto asked = outputs.find(name);
    if (place == trace.places.end() && asked != outputs.end() && !asked->second) continue;
    if (place == trace.places.end()) {
      fail<ModelError>(
          "the output {} does not depend on the items, so it is not known where it has them; if they all share it, say "
          "so with --batch-axis {}:none",
          quote(name), printable(name));
    }
    if (inference.result()[output.value].shape[place->second.axis] != count)
      fail<ModelError>("the output {} has its items on one axis with other elements", quote(name));
    outputs.try_emplace(name, place->second.axis);
    if (!model[output.value].is_input) forget_shape(model, output);
  }
  for (const auto [input, axis] : axes) declare_extent(model, input, axis, {1});
  builder.finish();
}

}  // namespace slicewise::rewrite
