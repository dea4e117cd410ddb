// Replaces the outputs that have keys by what the keys select.
#include "analysis/keys.h"
#include "infer/assumptions.h"
#include "ops/families/slicing.h"
#include "ops/operators.h"
#include "rewrite/engine/staging.h"
#include "rewrite/extract/narrowing.h"
#include "rewrite/extract/steps.h"

namespace slicewise::rewrite {
namespace {

struct SlicedOutput {
  Dims shape;
  Selection selection;
  TensorPart box;  ///< Holds the selection.
  /// The shape depends on values, so the tensor is computed whole and then measured.
  bool is_measured = false;
};

SlicedOutput plan_output(Narrower& narrower, Inference& inference, const NamedTensor& output) {
  Builder& builder = narrower.builder;
  SlicedOutput plan;
  plan.shape = Dims(shape_to_slice(inference, output.value));
  for (std::size_t axis = 0; axis < plan.shape.size(); ++axis) {
    Dim& size = plan.shape[axis];
    if (builder.can_spell(Dims{size})) continue;
    if (inference.result().cause_of(Dims{size}).reason == Reason::RuntimesDiffer)
      fail<ModelError>("the shape of {} is not known, because runtimes disagree on it",
                       quote(builder.model[output.value].name));
    size = inference.knowledge().context().symbol(text("slicewise_{}_{}", output.value, axis), {0, kMaxSize});
    builder.bind(size, output.value, axis);
    plan.is_measured = true;
  }
  plan.selection = select_by_key(inference, output.value, *output.key, plan.shape);
  for (const Window& window : plan.selection.windows) {
    for (const Dim bound : {window.start, window.step, window.count}) {
      for (const Atom* symbol : symbols_of(bound)) {
        if (builder.can_spell(Dims{symbol->self})) continue;
        fail("the key [{}] uses {}, which is no dim of an input", printable(*output.key),
             quote(to_string(symbol->self)));
      }
    }
    plan.box.push_back(bounding(window));
  }
  if (plan.is_measured) {
    narrower.needs.require_whole(output.value);
  } else {
    narrower.needs.require(output.value, plan.box);
  }
  return plan;
}

// Picks the one element of a box's axis. A Slice clamps, so where the key's own index is out of range, this must be.
ValueId checked_index(Builder& builder, const SlicedOutput& plan) {
  ValueId index = builder.scalar(0);
  for (const Condition& condition : plan.selection.conditions) {
    if (condition.relation != Relation::NonNegative) continue;
    const ValueId fails = builder.add("Less", {builder.scalar(condition.value), builder.scalar(0)});
    index = builder.add("Where", {fails, builder.scalar(kMaxSize), index});
  }
  return index;
}

ValueId add_new_axes(Builder& builder, ValueId id, const Selection& selection) {
  constexpr std::int64_t kAxesAreInputs = 13;
  Integers axes;
  for (std::size_t axis = 0; axis < selection.axes.size(); ++axis) {
    if (selection.axes[axis].source < 0) axes.push_back(static_cast<std::int64_t>(axis));
  }
  if (axes.empty()) return id;
  if (opset_in_force(*builder.graph) < kAxesAreInputs)
    return builder.add("Unsqueeze", {id}, {builder.list("axes", axes)});
  return builder.add("Unsqueeze", {id, builder.sizes(Dims(axes.begin(), axes.end()))});
}

// Takes the box, then its steps, and then drops and adds axes.
ValueId take_selection(Narrower& narrower, ValueId id, const SlicedOutput& plan) {
  Builder& builder = narrower.builder;
  const auto one = [&](Dim number) { return builder.sizes(Dims{number}); };
  ValueId result = plan.is_measured ? builder.slice(id, plan.shape, plan.box) : narrower.take(id, plan.box);
  for (std::size_t axis = plan.box.size(); axis-- > 0;) {
    const Dim step = plan.selection.windows[axis].step;
    if (step != 1)
      result = builder.add("Slice", {result, one(open_start(step)), one(open_stop(step)), one(axis), one(step)});
    if (std::ranges::count(plan.selection.axes, static_cast<int>(axis), &Selection::Axis::source) > 0) continue;
    const Attribute along = int_attribute("axis", static_cast<std::int64_t>(axis));
    result = builder.add("Gather", {result, checked_index(builder, plan)}, {along});
  }
  return add_new_axes(builder, result, plan.selection);
}

// A slice takes its tensor's name, and is numbered if an input or another output has that.
std::vector<std::string_view> name_outputs(Model& model, std::span<const NamedTensor> outputs) {
  HashSet<std::string_view> taken;
  HashSet<std::string_view> tensors;
  for_each_value(model, *model.main, [&](ValueId id) { tensors.insert(model[id].name); });
  for (const Port& input : model.main->inputs) taken.insert(model[input.value].name);
  for (const NamedTensor& output : outputs) {
    if (!output.key) taken.insert(model[output.value].name);
  }
  const auto numbered = [&](std::string_view name) {
    int number = 1;
    while (tensors.contains(text("{}_{}", name, number))) ++number;
    return *tensors.insert(model.arena.copy_text(text("{}_{}", name, number))).first;
  };
  std::vector<std::string_view> names;
  HashMap<ValueId, std::string_view> displaced;
  for (const NamedTensor& output : outputs) {
    const std::string_view own = model[output.value].name;
    const bool displaces = output.key && taken.insert(own).second;
    if (displaces) displaced[output.value] = own;
    names.push_back(output.key && !displaces ? numbered(own) : own);
  }
  for (const NamedTensor& output : outputs) {
    const auto found = displaced.find(output.value);
    if (found != displaced.end() && found->second == model[output.value].name) found->second = numbered(found->second);
  }
  rename_values(model, displaced);
  return names;
}

// `whole` has the port of each output's whole tensor.
void build_sliced_outputs(Model& model, const Options& options, std::span<const NamedTensor> outputs,
                          std::span<const Port> whole) {
  const std::vector<std::string_view> names = name_outputs(model, outputs);
  Inference inference(model, *model.main, options);
  Narrower narrower(model, inference);
  std::vector<std::optional<SlicedOutput>> plans(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].key) {
      plans[i] = plan_output(narrower, inference, outputs[i]);
    } else {
      narrower.needs.require_whole(outputs[i].value);
    }
  }
  narrower.needs.propagate();
  const auto stays_whole = [&](ValueId id) {
    return narrower.needs.is_needed(id) && narrower.needs.part_of(id) == nullptr;
  };
  const auto is_symbol = [&](std::string_view name) {
    const auto symbol = inference.knowledge().context().find_symbol(name);
    return symbol && narrower.builder.can_spell(Dims{*symbol});
  };
  restrict_assumptions(model, stays_whole, is_symbol);
  narrower.run();
  model.main->outputs.assign(whole.begin(), whole.end());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!plans[i]) continue;
    Port& port = model.main->outputs[i];
    port.value = narrower.builder.add_value(names[i]);
    narrower.builder.assign(port.value, take_selection(narrower, outputs[i].value, *plans[i]));
    forget_shape(model, port);
    model[port.value].declared = port.declared;
  }
  narrower.builder.finish();
}

}  // namespace

void slice_outputs(Model& model, const Options& options, std::span<const NamedTensor> outputs) {
  // Rewrites may give an output another value, but keep its place.
  HashMap<ValueId, std::size_t> places;
  for (std::size_t i = 0; i < model.main->outputs.size(); ++i) places[model.main->outputs[i].value] = i;
  prepare_for_building(model, options);
  std::vector<NamedTensor> current;
  std::vector<Port> whole;
  for (const NamedTensor& output : outputs) {
    whole.push_back(model.main->outputs[places.at(output.value)]);
    current.push_back({whole.back().value, output.key});
  }
  build_sliced_outputs(model, options, current, whole);
  tidy_exactly(model, options);
}

}  // namespace slicewise::rewrite
