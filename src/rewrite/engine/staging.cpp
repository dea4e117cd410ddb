#include "rewrite/engine/staging.h"

#include "infer/annotate.h"
#include "ops/operators.h"
#include "rewrite/engine/builder.h"
#include "rewrite/simplify.h"

namespace slicewise::rewrite {

std::size_t count_computing_nodes(const Model& model) {
  std::size_t count = 0;
  const auto add = [&](const Graph& graph) {
    for (const Node* node : graph.nodes) count += std::size_t{!node->is("Constant")};
  };
  for_each_graph(*model.main, add);
  for (const Function& function : model.functions) for_each_graph(*function.body, add);
  return count;
}

void absorb_overrides(Model& model, Options& options) {
  const bool has_overrides = !options.input_shapes.empty() || !options.output_shapes.empty() || !options.set.empty() ||
                             !options.assume.empty() || options.non_empty || !options.may_be_empty.empty();
  if (!has_overrides) return;
  annotate(model, Inference(model, *model.main, options).result(), {});
  for (Port& input : model.main->inputs) {
    if (model[input.value].annotation != nullptr) declare(model, input, *model[input.value].annotation);
  }
  for (ValueId id = 0; id < model.value_count(); ++id) model[id].annotation = nullptr;
  for (auto* list :
       {&options.input_shapes, &options.output_shapes, &options.set, &options.assume, &options.may_be_empty})
    list->clear();
  options.non_empty = false;
}

void tidy_exactly(Model& model, const Options& options) { simplify(model, options, {.exact = true}); }

void prepare_for_building(Model& model, const Options& options) {
  SimplifyOptions choices{.exact = true};
  if (!model.functions.empty()) choices.lower = {"inline-functions"};
  if (opset_in_force(*model.main) < kOldestBuiltOpset) choices.opset = kOldestBuiltOpset;
  simplify(model, options, choices);
}

void forget_shape(Model& model, Port& port) {
  if (port.declared == nullptr) return;
  ValueType type = port.declared->type;
  type.shape.reset();
  declare(model, port, type);
}

}  // namespace slicewise::rewrite
