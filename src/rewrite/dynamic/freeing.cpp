// Frees a height, a width or a length: each constant that spells a size is rewritten if it can stand for one thing
// only.
#include "ops/operators.h"
#include "rewrite/dynamic/freer.h"
#include "rewrite/engine/staging.h"

namespace slicewise::rewrite {
namespace {

// A mask is inverted, cast and scaled before it meets the scores, seldom more.
constexpr int kFurthestPartner = 8;

Options with_free_shapes(const Model& model, const Inferred& fixed, Options options, std::span<const FreedAxis> axes) {
  for (const Port& input : model.main->inputs) {
    if (std::ranges::count(axes, input.value, &FreedAxis::input) == 0) continue;
    std::vector<std::string> dims;
    for (const Dim dim : fixed[input.value].shape) dims.push_back(dim.is_constant() ? to_string(dim) : "?");
    for (const FreedAxis& freed : axes) {
      if (freed.input == input.value) dims[freed.axis] = freed.name;
    }
    options.input_shapes.push_back(text("{}:[{}]", model[input.value].name, join(dims)));
  }
  for (const FreedAxis& freed : axes) push_unique(options.assume, text("{} >= 1", freed.name));
  return options;
}

bool spells_no_size(const Node& node) {
  const bool has_axes = node.inputs.size() + node.attributes.size() > 1;
  return node.is("Shape") || node.is("Size") || node.is("Identity") || node.is("Unsqueeze") ||
         (node.is("Squeeze") && has_axes);
}

}  // namespace

Freer::Freer(Model& model, Inference& fixed, const Options& options, TransformReport& report)
    : model_(model),
      fixed_(fixed),
      report_(report),
      free_(model, *model.main, options, Inference::kInputsOnly),
      builder_(model, free_.result()) {
  for (const Node* node : model.main->nodes) {
    for (const ValueId id : node->inputs) readers_[id].push_back(node);
  }
}

void Freer::run() {
  Graph& graph = *model_.main;
  for (const ValueId id : graph.initializers) {
    if (!model_[id].is_input) free_.knowledge().define(id, free_.knowledge().load(*model_[id].initializer, id));
  }
  for (const Port& input : graph.inputs) {
    subject_ = quote(model_[input.value].name);
    note_sizes(input.value);
    if (has_freed_axis(input.value)) dependent_.insert(input.value);
  }
  const SizeFactors symbols = sizes_;
  for (const Node* node : std::exchange(graph.nodes, {})) {
    subject_ = model_.describe(*node);
    try {
      visit(*node);
    } catch (const Undetermined&) {
      refuse("a size that it needs is not known");
    } catch (const CannotRun&) {
      refuse("it has the old size built in");
    }
    for (const auto& [symbol, old] : symbols) {
      if (slicewise::simplify(symbol).is_constant()) refuse(text("it runs only where {} is {}", symbol, old));
    }
  }
  for (Port& output : graph.outputs) {
    require_no_constant_result(output.value);
    if (!model_[output.value].is_input) forget_shape(model_, output);
  }
  builder_.finish();
}

void Freer::refuse(std::string_view why) const {
  fail<ModelError>("the dims cannot be freed at {}: {}", subject_, why);
}

bool Freer::is_freed(ValueId id, std::size_t axis) {
  const Shape shape = shape_of(id);
  const Shape old = old_shape_of(id);
  return shape.size() == old.size() && axis < shape.size() && !shape[axis].is_constant() && old[axis].is_constant();
}

bool Freer::has_freed_axis(ValueId id) {
  return id != kAbsent && std::ranges::any_of(std::views::iota(std::size_t{0}, shape_of(id).size()),
                                              [&](std::size_t axis) { return is_freed(id, axis); });
}

std::optional<Dim> Freer::size_that_was(Dim number) const {
  const auto found = std::ranges::find_if(sizes_, [&](const SizeFactor& each) { return number == each.old; });
  return found != sizes_.end() ? std::optional(found->size) : std::nullopt;
}

void Freer::visit(const Node& node) {
  bool reads_freed = false;
  bool is_dependent = false;
  for_each_use(node, [&](ValueId id) {
    is_dependent |= dependent_.contains(id);
    reads_freed |= model_[id].graph == model_.main && has_freed_axis(id);
  });
  if (reads_freed && node.has_subgraphs) refuse("sizes are not followed into its body");
  const std::size_t first_new = model_.main->nodes.size();
  if ((reads_freed && !spells_no_size(node)) || node.is("Expand") || node.is("Tile")) {
    rebuild(node);
  } else {
    builder_.place(node);
  }
  free_.grow();
  for (const Node* added : model_.main->nodes | std::views::drop(first_new)) free_.run_node(*added, *model_.main);
  for (const ValueId id : node.outputs) {
    if (id == kAbsent) continue;
    note_sizes(id);
    if (is_dependent) dependent_.insert(id);
  }
  if (is_dependent) require_no_count(node);
}

void Freer::note_sizes(ValueId id) {
  if (shape_of(id).size() != old_shape_of(id).size()) refuse("its new shape is not known");
  for (std::size_t axis = 0; axis < shape_of(id).size(); ++axis) {
    if (!is_freed(id, axis)) continue;
    const Dim size = shape_of(id)[axis];
    const std::int64_t old = old_shape_of(id)[axis].offset();
    if (size.is_unknown() || traits_of(size).unbacked) refuse("its new shape is not known");
    if (old <= 1) refuse(text("{} was {}, which leaves no trace of where that axis goes", size, old));
    const auto known = std::ranges::find(sizes_, size, &SizeFactor::size);
    if (known == sizes_.end()) {
      sizes_.push_back({size, old});
    } else if (known->old != old) {
      refuse(text("{} would stand for both {} and {}", size, old, known->old));
    }
  }
}

void Freer::rebuild(const Node& node) {
  if (has_trait(node, kKeepsOrder)) return rebuild_view(node);
  Node copy = node;
  if (node.is("Expand") || node.is("Tile")) {
    adapt_repeat(copy);
  } else {
    Op old = fixed_.view(node, *model_.main);
    const auto mapping = find_mapping(old);
    if (!mapping) refuse("it is not known how it treats its axes");
    require_no_length(node);
    require_no_table(node, *mapping);
    require_plain_bounds(node, old, *mapping);
    require_plain_indices(node, old, *mapping);
    require_plain_padding(node, old);
    if (mapping->size_operand) adapt_resize(copy, *mapping->size_operand);
  }
  builder_.place(copy);
}

void Freer::rebuild_view(const Node& node) {
  const Shape from = shape_of(node.input(0));
  const Shape old_from = old_shape_of(node.input(0));
  const Shape old = old_shape_of(node.output(0));
  if (!as_constants(old) || !as_constants(old_from)) refuse("it already has free dims; fix those with --set first");
  if (product(old) == 0) refuse("its result is empty, which leaves no trace of where the axes go");
  Dims sizes(old);
  for (const AxisGroup& group : axis_groups(old_from, old)) {
    SizeFactors axes;
    for (std::size_t i = group.from_begin; i < group.from_end; ++i) axes.push_back({from[i], old_from[i].offset()});
    if (std::ranges::all_of(axes, [](const SizeFactor& axis) { return axis.size.is_constant(); })) continue;
    const Dims regrouped = regroup(axes, old.subspan(group.to_begin, group.to_end - group.to_begin));
    std::ranges::copy(regrouped, sizes.data() + group.to_begin);
  }
  builder_.assign(node.output(0), builder_.reshape(node.input(0), sizes));
  note_change(node, sizes);
}

Dims Freer::regroup(const SizeFactors& axes, Shape targets) {
  Dims from;
  for (const SizeFactor& axis : axes) from.push_back(axis.size);
  const auto sizes = order_.regroup(axes, targets);
  if (!sizes) refuse(text("it cuts {} into {}, and the file does not say which of those grows", Shape(from), targets));
  // [n, 8] to [8, 4] at n = 4 is [2*n, 4], or else [8, n].
  for (const auto& [size, old] : axes) {
    if (!size.is_constant() && !contains(*sizes, size) && contains(*sizes, Dim(old)))
      refuse(text("in its target {}, {} could be that number or {}", targets, old, size));
  }
  return *sizes;
}

void Freer::adapt_repeat(Node& node) {
  const ValueId data = node.input(0);
  const Shape old = old_shape_of(node.output(0));
  if (old.size() < shape_of(data).size()) throw Undetermined();
  const std::size_t added = old.size() - shape_of(data).size();
  Dims sizes(old);
  Dims target(old);
  for (std::size_t axis = 0; axis < old.size(); ++axis) {
    if (axis >= added && old_shape_of(data)[axis - added] == old[axis]) {
      sizes[axis] = shape_of(data)[axis - added];
      target[axis] = 1;
    } else if (axis >= added && is_freed(data, axis - added)) {
      refuse(text("it repeats {} to {}, which could be that number or a multiple", shape_of(data)[axis - added],
                  old[axis]));
    } else if (const auto meaning = size_that_was(old[axis])) {
      const auto size = node.is("Expand") ? size_of_partner(node.output(0), axis) : std::nullopt;
      if (!size) refuse(text("it repeats to {}, which could be that number or {}", old[axis], *meaning));
      sizes[axis] = *size;
      target[axis] = *size;
    }
  }
  if (!node.is("Expand") || (!has_freed_axis(data) && std::ranges::equal(sizes, old))) return;
  put_input(model_, node, 1, builder_.sizes(target));
  note_change(node, sizes);
}

void Freer::adapt_resize(Node& node, std::size_t operand) {
  if (!node.is("Resize") || node.attribute("axes") != nullptr) refuse("its target has the old size built in");
  Dims sizes(old_shape_of(node.output(0)));
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (!is_freed(node.input(0), axis)) continue;
    const auto size = size_of_partner(node.output(0), axis);
    if (!size) refuse(text("its target {} could be that number, a multiple, or another tensor's size", sizes[axis]));
    sizes[axis] = *size;
  }
  put_input(model_, node, operand, builder_.sizes(sizes));
  note_change(node, sizes);
}

// The free size that the axis must have, since a reader joins the value with a tensor that is already inferred.
std::optional<Dim> Freer::size_of_partner(ValueId id, std::size_t axis, int depth) {
  const auto readers = readers_.find(id);
  if (readers == readers_.end() || depth == kFurthestPartner) return std::nullopt;
  const Shape old = old_shape_of(id);
  const std::size_t from_end = old.size() - axis;
  for (const Node* reader : readers->second) {
    const Shape joined = old_shape_of(reader->output(0));
    const bool is_aligned = has_trait(*reader, kElementwise) || reader->is("Concat");
    if (!is_aligned || joined.size() < from_end || joined[joined.size() - from_end] != old[axis]) continue;
    for (const ValueId other : reader->inputs) {
      if (!has_freed_axis(other) || shape_of(other).size() < from_end) continue;
      const std::size_t own = shape_of(other).size() - from_end;
      if (is_freed(other, own)) return shape_of(other)[own];
    }
    if (const auto size = size_of_partner(reader->output(0), joined.size() - from_end, depth + 1)) return size;
  }
  return std::nullopt;
}

void Freer::note_change(const Node& node, Shape sizes) {
  report_.changes.push_back({subject_, text("{} is now {}", old_shape_of(node.output(0)), sizes)});
}

void free_axes(Model& model, const Options& options, std::span<const FreedAxis> axes, TransformReport& report) {
  Inference fixed(model, *model.main, options);
  Options freeing = with_free_shapes(model, fixed.result(), options, axes);
  Freer(model, fixed, freeing, report).run();
  absorb_overrides(model, freeing);
}

}  // namespace slicewise::rewrite
