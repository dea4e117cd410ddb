#include "ops/mappings/mappings.h"

namespace slicewise::mappings {

Mapper::Mapper(Op& subject) : op(subject) {
  mapping.inputs.resize(op.input_count());
  for (const ValueId id : op.node.outputs) {
    const Tensor tensor = op.knowledge().current(id);
    if (id != kAbsent && (!tensor.ranked || tensor.container != Container::Tensor)) throw Undetermined();
    results_.push_back(tensor.shape);
    mapping.outputs.emplace_back(tensor.shape.size());
  }
}

std::size_t Mapper::named_axis(std::int64_t fallback, std::size_t rank) {
  if (rank == 0) throw Undetermined();
  mapping.axis = op.axis(op.integer("axis", fallback), rank);
  return *mapping.axis;
}

void Mapper::input(std::size_t i, std::size_t axis, std::size_t label, std::optional<Link> link) {
  if (!op.has(i)) return;
  AxisUses& axes = mapping.inputs[i].axes;
  axes.resize(op.shape(i).size());
  if (axis >= axes.size()) throw Undetermined();
  axes[axis] = {static_cast<Label>(label), false, link};
}

void Mapper::output(std::size_t k, std::size_t axis, std::size_t label, std::optional<Link> link) {
  if (k >= op.output_count()) return;
  AxisUses& axes = mapping.outputs[k];
  // One that is left out has every label.
  if (op.node.output(k) == kAbsent) axes.resize(std::max(axes.size(), axis + 1));
  if (axis >= axes.size()) throw Undetermined();
  axes[axis] = {static_cast<Label>(label), false, link};
}

void Mapper::keep(std::size_t i, std::size_t begin, std::size_t end) {
  for (std::size_t axis = begin; axis < end; ++axis) {
    input(i, axis, axis);
    for (std::size_t k = 0; k < op.output_count(); ++k) output(k, axis, axis);
  }
}

void Mapper::keep_all_but(std::size_t i, std::size_t axis) {
  keep(i, 0, axis);
  keep(i, axis + 1, op.shape(i).size());
}

void Mapper::broadcast(std::size_t i) {
  if (!op.has(i)) return;
  if (op.shape(i).size() > rank()) throw Undetermined();
  mapping.inputs[i] = {mapping.outputs[0], Joins::IfItVaries};
  for (AxisUse& use : mapping.inputs[i].axes) use.broadcasts = true;
}

void Mapper::spare(std::initializer_list<std::size_t> inputs, SpareAxis where) {
  mapping.spare_axis = where;
  for (const std::size_t i : inputs) {
    if (!op.has(i)) continue;
    mapping.inputs[i].axes.resize(op.shape(i).size());
    mapping.inputs[i].joins = Joins::Always;
  }
}

}  // namespace slicewise::mappings
