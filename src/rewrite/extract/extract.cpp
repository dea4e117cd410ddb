#include "rewrite/extract/extract.h"

#include "analysis/keys.h"
#include "dim/text/parse.h"
#include "infer/annotate.h"
#include "ops/families/slicing.h"
#include "rewrite/engine/staging.h"
#include "rewrite/extract/narrowing.h"

namespace slicewise::rewrite {
namespace {

struct Wanted {
  ValueId value;
  std::optional<std::string> key;
};

std::vector<Wanted> read_tensors(const Model& model, std::span<const std::string> texts) {
  std::vector<Wanted> wanted;
  for (const std::string& typed : texts) {
    const KeyedName found = read_keyed_name(model, typed);
    for (const ValueId id : found.values) {
      const auto is_same = [&](const Wanted& other) { return other.value == id && other.key == found.key; };
      if (std::ranges::none_of(wanted, is_same)) wanted.push_back({id, found.key});
    }
  }
  return wanted;
}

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

HashSet<ValueId> find_read_values(const Model& model) {
  HashSet<ValueId> read;
  const std::vector<bool> live = find_live_nodes(model, *model.main);
  for (const Node* node : model.main->nodes) {
    if (live[node->id]) for_each_use(*node, [&](ValueId id) { read.insert(id); });
  }
  for (const Port& output : model.main->outputs) read.insert(output.value);
  return read;
}

void drop_unread_inputs(Model& model, std::span<const Wanted> named) {
  const HashSet<ValueId> read = find_read_values(model);
  std::erase_if(model.main->inputs, [&](const Port& input) {
    const bool goes = !read.contains(input.value) && std::ranges::count(named, input.value, &Wanted::value) == 0;
    if (goes) std::erase(model.main->initializers, input.value);
    return goes;
  });
  // An assumption on a dim that is gone would no longer read.
  HashSet<std::string_view> dims;
  for (const Port& input : model.main->inputs) {
    if (input.declared == nullptr || !input.declared->type.shape) continue;
    for (const Extent& extent : *input.declared->type.shape) dims.insert(extent.name);
  }
  for (auto& [key, lines] : model.metadata) {
    if (key != kAssumptionsKey) continue;
    auto kept = split_outside_brackets(lines, '\n');
    std::erase_if(kept, [&](std::string_view line) {
      return !std::ranges::all_of(names_in(line), [&](std::string_view name) { return dims.contains(name); });
    });
    lines = model.arena.copy_text(join(kept, "\n"));
  }
}

void cut(Model& model, const Options& options, std::span<const Wanted> inputs, std::span<const Wanted> outputs) {
  Graph& graph = *model.main;
  const Inference inference(model, graph, options);
  annotate(model, inference.result(), {});
  std::vector<Port> new_inputs;
  std::vector<Port> new_outputs;
  for (const Wanted& each : inputs) new_inputs.push_back(port_of(model, inference.result(), graph.inputs, each.value));
  for (const Wanted& each : outputs) {
    if (std::ranges::count(new_outputs, each.value, &Port::value) == 0)
      new_outputs.push_back(port_of(model, inference.result(), graph.outputs, each.value));
  }
  for (ValueId id = 0; id < model.value_count(); ++id) model[id].annotation = nullptr;
  graph.outputs = new_outputs;
  if (inputs.empty()) return;
  for (const Wanted& each : inputs) {
    if (!model[each.value].is_input) make_input(model, each.value);
  }
  const HashSet<ValueId> read = find_read_values(model);
  std::vector<std::string> missing;
  for (const Port& old : graph.inputs) {
    if (!read.contains(old.value) || std::ranges::count(inputs, old.value, &Wanted::value) > 0) continue;
    new_inputs.push_back(old);
    if (model[old.value].initializer == nullptr) missing.push_back(quote(model[old.value].name));
  }
  if (!missing.empty()) fail<ModelError>("the inputs do not suffice: the outputs also need {}", join(missing));
  for (const Port& old : graph.inputs)
    model[old.value].is_input = std::ranges::count(new_inputs, old.value, &Port::value) > 0;
  graph.inputs = new_inputs;
  drop_unread_inputs(model, inputs);
}

// Takes the box that holds the selection, then its steps, and then drops and adds axes.
ValueId take_selection(Narrower& narrower, ValueId id, const Selection& selection) {
  Builder& builder = narrower.builder;
  TensorPart box;
  for (const Window& window : selection.windows) box.push_back(bounding(window));
  ValueId result = narrower.take(id, box);
  for (std::size_t axis = box.size(); axis-- > 0;) {
    const Dim step = selection.windows[axis].step;
    const auto one = [&](Dim number) { return builder.sizes(Dims{number}); };
    if (step != 1)
      result = builder.add("Slice", {result, one(open_start(step)), one(open_stop(step)), one(axis), one(step)});
    if (std::ranges::count(selection.axes, static_cast<int>(axis), &Selection::Axis::source) == 0)
      result =
          builder.add("Gather", {result, builder.scalar(0)}, {int_attribute("axis", static_cast<std::int64_t>(axis))});
  }
  return std::ranges::count(selection.axes, -1, &Selection::Axis::source) > 0
             ? builder.reshape(result, selection.shape())
             : result;
}

void slice_outputs(Model& model, const Options& options, std::span<const Wanted> outputs,
                   std::span<const std::size_t> places) {
  Inference inference(model, *model.main, options);
  const std::vector<Port> whole = std::exchange(model.main->outputs, {});
  Narrower narrower(model, inference);
  std::vector<std::optional<Selection>> selections;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const ValueId id = whole[places[i]].value;
    if (!outputs[i].key) {
      selections.emplace_back();
      narrower.needs.require_whole(id);
      continue;
    }
    TensorPart box;
    for (const Window& window : selections.emplace_back(select_by_key(inference, id, *outputs[i].key))->windows)
      box.push_back(bounding(window));
    for (const Window& window : box) {
      if (!narrower.builder.can_spell(Dims{window.start, window.count}))
        fail<ModelError>("{}[{}] has bounds that the inputs' shapes do not give: {} elements from {}",
                         quote(model[id].name), printable(*outputs[i].key), window.count, window.start);
    }
    narrower.needs.require(id, box);
  }
  narrower.needs.propagate();
  narrower.run();
  HashMap<ValueId, int> uses;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    uses[whole[places[i]].value] += int{!selections[i] || model[whole[places[i]].value].is_input};
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Port& port = model.main->outputs.emplace_back(whole[places[i]]);
    if (!selections[i]) continue;
    const ValueId old = port.value;
    const int earlier = uses[old]++;
    port.value = narrower.builder.add_value(
        earlier == 0 ? model[old].name : model.arena.copy_text(text("{}_{}", model[old].name, earlier)));
    model[port.value].declared = port.declared;
    narrower.builder.assign(port.value, take_selection(narrower, old, *selections[i]));
    forget_shape(model, port);
  }
  narrower.builder.finish();
}

void rename_ports(Model& model, std::span<const std::string> renames) {
  std::vector<ValueId> ports;
  std::vector<std::string_view> names;
  for (const auto* list : {&model.main->inputs, &model.main->outputs}) {
    for (const Port& port : *list) push_unique(ports, port.value);
  }
  for (const ValueId id : ports) names.push_back(model[id].name);
  for (const std::string& typed : renames) {
    const std::size_t sign = typed.rfind('=');
    if (sign == std::string::npos || trim(typed.substr(sign + 1)).empty()) fail("{} is not OLD=NEW", quote(typed));
    const std::string_view old = trim(std::string_view(typed).substr(0, sign));
    if (!contains(names, old)) fail("the result has no input or output {}{}", quote(old), suggest(old, names));
    model[ports[static_cast<std::size_t>(std::ranges::find(names, old) - names.begin())]].name =
        model.arena.copy_text(trim(std::string_view(typed).substr(sign + 1)));
  }
  HashSet<std::string_view> taken;
  for (const ValueId id : ports) {
    if (!taken.insert(model[id].name).second) fail("two inputs or outputs would be named {}", quote(model[id].name));
  }
  if (renames.empty()) return;
  for_each_graph(*model.main, [](const Graph& graph) {
    for (Node* node : graph.nodes) node->edited = true;
  });
}

void drop_unused_functions(Model& model) {
  std::vector<Function> unused = std::exchange(model.functions, {});
  std::vector<Graph*> callers{model.main};
  for (std::size_t next = 0; next < callers.size(); ++next) {
    for_each_graph(*callers[next], [&](const Graph& graph) {
      for (const Node* node : graph.nodes) {
        std::erase_if(unused, [&](const Function& function) {
          if (function.domain != node->domain || function.name != node->op_type) return false;
          model.functions.push_back(function);
          callers.push_back(function.body);
          return true;
        });
      }
    });
  }
}

// As computed tensors they go to a data file of their own, which then holds nothing else.
void take_out_of_data_files(Model& model) {
  Weights& store = model.weights();
  for_each_graph(*model.main, [&](const Graph& graph) {
    for (const ValueId id : graph.initializers) {
      const Literal& old = *model[id].initializer;
      if (old.location.empty() || !Weights::can_read(old)) continue;
      const auto fill = [&store, &old](std::size_t first_byte, std::span<char> out) {
        store.copy(old, first_byte, out);
      };
      model[id].initializer = &store.computed(old.dtype, old.dims, fill, 1);
    }
  });
}

}  // namespace

TransformReport extract(Model& model, Options& options, const ExtractOptions& choices) {
  TransformReport report{.nodes_before = count_computing_nodes(model)};
  absorb_overrides(model, options);
  const std::vector<Wanted> inputs = read_tensors(model, choices.inputs);
  std::vector<Wanted> outputs = read_tensors(model, choices.outputs);
  for (const Port& old : outputs.empty() ? model.main->outputs : std::vector<Port>()) outputs.push_back({old.value});
  for (const Wanted& input : inputs) {
    if (input.key) fail("an input takes no key, but {} has one", quote(model[input.value].name));
  }
  cut(model, options, inputs, outputs);
  if (std::ranges::any_of(outputs, [](const Wanted& each) { return each.key.has_value(); })) {
    std::vector<std::size_t> places;
    for (const Wanted& each : outputs)
      places.push_back(static_cast<std::size_t>(std::ranges::find(model.main->outputs, each.value, &Port::value) -
                                                model.main->outputs.begin()));
    prepare_for_building(model, options);
    slice_outputs(model, options, outputs, places);
    tidy_exactly(model, options);
  }
  rename_ports(model, choices.rename);
  remove_unused_parts(model);
  drop_unread_inputs(model, inputs);
  drop_unused_functions(model);
  take_out_of_data_files(model);
  report.nodes_after = count_computing_nodes(model);
  return report;
}

}  // namespace slicewise::rewrite
