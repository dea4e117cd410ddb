#include "analysis/depends.h"

#include "analysis/keys.h"
#include "analysis/needs.h"
#include "analysis/receptive_fields.h"

namespace slicewise {
namespace {

bool follows_from_shapes(Dim dim) { return !dim.is_unknown() && !traits_of(dim).unbacked; }

bool has_known_sizes(Inference& inference, ValueId id) {
  const Tensor tensor = inference.knowledge().current(id);
  return tensor.ranked && std::ranges::all_of(tensor.shape, follows_from_shapes);
}

// Any answer is true of an empty slice, so a slice is taken to have elements. False if it never has any.
bool assume_elements(Inference& inference, Dim count) {
  return !follows_from_shapes(count) || inference.knowledge().facts().assume({at_least(count, 1)});
}

void require_keyed(Inference& inference, const KeyedName& keyed, Needs& needs) {
  const ValueId id = keyed.values[0];
  if (!keyed.key) return needs.require_whole(id);
  // Where values decide its shape, they also decide what the key picks. The key is then only checked.
  if (!has_known_sizes(inference, id)) {
    const Facts::Scope scope(inference.knowledge().facts());
    select_by_key(inference, id, *keyed.key);
    return needs.require_whole(id);
  }
  const Selection selection = select_by_key(inference, id, *keyed.key);
  TensorPart box;
  for (const Window& window : selection.windows) {
    if (!assume_elements(inference, window.count)) return;
    box.push_back(bounding(window));
  }
  needs.require(id, std::move(box));
}

std::map<ValueId, std::vector<ReceptiveField>> fields_of(Inference& inference, ValueId id) {
  const Facts::Scope scope(inference.knowledge().facts());
  for (const Dim size : inference.knowledge().current(id).shape) {
    if (!assume_elements(inference, size)) return {};
  }
  return find_receptive_fields(inference, id);
}

InputPart::Axis part_of_axis(const Window& window, Dim size) {
  if (window == Window{0, 1, size}) return {0, size, true};
  // An empty window may start anywhere, and a negative bound would count from the end.
  const auto as_bound = [](Dim index) { return shorten(max(index, 0)); };
  return {as_bound(window.start), as_bound(window.start + window.count)};
}

InputPart part_of_input(Inference& inference, const Needs& needs, ValueId id) {
  const Model& model = inference.result().model;
  const Tensor tensor = inference.knowledge().current(id);
  InputPart part{std::string(model[id].name), model[id].initializer != nullptr};
  const TensorPart* box = needs.part_of(id);
  for (std::size_t axis = 0; tensor.container == Container::Tensor && axis < tensor.shape.size(); ++axis) {
    const Dim size = tensor.shape[axis];
    part.axes.push_back(part_of_axis(box != nullptr ? (*box)[axis] : Window{0, 1, size}, size));
    const Node* widener = needs.widened_by(id, axis);
    if (part.axes.back().is_whole && widener != nullptr && size != 1)
      part.axes.back().widened_by = model.describe(*widener);
  }
  return part;
}

Dependence follow_key(Inference& inference, const KeyedName& keyed) {
  const Model& model = inference.result().model;
  auto fields = fields_of(inference, keyed.values[0]);
  // What the key needs in order to be valid holds for this answer only.
  const Facts::Scope scope(inference.knowledge().facts());
  Needs needs(inference, Purpose::Dependence);
  needs.is_usable = follows_from_shapes;
  needs.has_known_sizes = [&](ValueId id) { return has_known_sizes(inference, id); };
  require_keyed(inference, keyed, needs);
  needs.propagate();

  Dependence dependence{std::string(model[keyed.values[0]].name) + (keyed.key ? text("[{}]", *keyed.key) : "")};
  for (const Port& input : model.main->inputs) {
    if (!needs.is_needed(input.value)) {
      dependence.unread.emplace_back(model[input.value].name);
      continue;
    }
    dependence.inputs.push_back(part_of_input(inference, needs, input.value));
    dependence.inputs.back().fields = std::move(fields[input.value]);
  }
  return dependence;
}

}  // namespace

Dependence find_dependence(Inference& inference, std::string_view typed) {
  const KeyedName keyed = read_keyed_name(inference.result().model, typed);
  if (keyed.values.size() > 1) fail("{} matches {} tensors; name one", quote(typed), keyed.values.size());
  Dependence dependence = follow_key(inference, keyed);
  // The bounds must have a value for an empty slice too.
  for (InputPart& part : dependence.inputs) {
    for (InputPart::Axis& axis : part.axes) {
      axis.start = guard_divisors(axis.start);
      axis.stop = guard_divisors(axis.stop);
    }
  }
  return dependence;
}

}  // namespace slicewise
