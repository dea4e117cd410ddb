// Gives the main graph other inputs and outputs.
#include "infer/annotate.h"
#include "rewrite/extract/steps.h"

namespace slicewise::rewrite {
namespace {

// It keeps its declaration if it was a port before.
Port port_of(Model& model, const Inferred& inferred, std::span<const Port> old, ValueId id) {
  if (const auto known = std::ranges::find(old, id, &Port::value); known != old.end()) return *known;
  const ValueType* type = model[id].annotation;
  if (type == nullptr)
    fail<ModelError>("the type of {} is not known: it is {}", quote(model[id].name), to_string(inferred[id]));
  Port port{id, model[id].declared};
  declare(model, port, *type);
  return port;
}

void make_input(Model& model, ValueId id) {
  Value& value = model[id];
  Node* producer = std::exchange(value.producer, nullptr);
  value.is_input = true;
  value.initializer = nullptr;
  std::erase(model.main->initializers, id);
  if (producer == nullptr) return;
  // Another of its outputs may still be needed.
  const ValueId unread = model.add_value({.graph = model.main, .producer = producer});
  std::ranges::replace(producer->outputs, id, unread);
  producer->edited = true;
}

// An old input with a default value comes along where it is read.
void replace_inputs(Model& model, std::vector<Port> inputs) {
  for (const Port& input : inputs) {
    if (!model[input.value].is_input) make_input(model, input.value);
  }
  const HashSet<ValueId> read = find_read_values(model);
  std::vector<std::string> missing;
  for (const Port& old : model.main->inputs) {
    if (std::ranges::count(inputs, old.value, &Port::value) > 0) continue;
    Value& value = model[old.value];
    value.is_input = read.contains(old.value);
    if (!value.is_input) continue;
    inputs.push_back(old);
    if (value.initializer == nullptr) missing.push_back(quote(value.name));
  }
  if (!missing.empty()) fail<ModelError>("the inputs do not suffice: the outputs also need {}", join(missing));
  model.main->inputs = std::move(inputs);
}

}  // namespace

void cut_between(Model& model, const Options& options, std::span<const NamedTensor> inputs,
                 std::span<const NamedTensor> outputs) {
  Graph& graph = *model.main;
  const Inference inference(model, graph, options);
  annotate(model, inference.result(), {});
  const auto ports_of = [&](std::span<const NamedTensor> tensors, std::span<const Port> old) {
    std::vector<Port> ports;
    HashSet<ValueId> seen;
    for (const NamedTensor& each : tensors) {
      if (seen.insert(each.value).second) ports.push_back(port_of(model, inference.result(), old, each.value));
    }
    return ports;
  };
  graph.outputs = ports_of(outputs, graph.outputs);
  if (!inputs.empty()) replace_inputs(model, ports_of(inputs, graph.inputs));
  for (ValueId id = 0; id < model.value_count(); ++id) model[id].annotation = nullptr;
}

}  // namespace slicewise::rewrite
