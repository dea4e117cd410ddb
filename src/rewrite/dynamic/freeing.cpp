// Frees a height, a width or a length. The model is inferred with the new symbols beside its fixed sizes, and each
// constant that spells a size is rewritten if it can stand for only one thing.
#include "ops/families/slicing.h"
#include "ops/operators.h"
#include "rewrite/dynamic/dynamic.h"
#include "rewrite/engine/builder.h"
#include "rewrite/engine/staging.h"

namespace slicewise::rewrite {
namespace {

// Each dim of a Reshape's group may stand for any of several sizes, so the ways multiply.
constexpr std::size_t kMostReadings = 4096;

Options with_free_shapes(const Model& model, const Inferred& fixed, Options options, std::span<const FreedAxis> axes) {
  for (const Port& input : model.main->inputs) {
    std::vector<std::string> dims;
    for (const Dim dim : fixed[input.value].shape) dims.push_back(dim.is_constant() ? to_string(dim) : "?");
    for (const FreedAxis& freed : axes) {
      if (freed.input == input.value) dims[freed.axis] = freed.name;
    }
    if (std::ranges::count(axes, input.value, &FreedAxis::input) > 0)
      options.input_shapes.push_back(text("{}:[{}]", model[input.value].name, join(dims)));
  }
  return options;
}

class Freer {
 public:
  Freer(Model& model, Inference& fixed, const Options& options, TransformReport& report)
      : model_(model),
        fixed_(fixed),
        report_(report),
        free_(model, *model.main, options, Inference::kInputsOnly),
        builder_(model, free_.result()) {}

  void run() {
    Graph& graph = *model_.main;
    for (const ValueId id : graph.initializers) {
      if (!model_[id].is_input) free_.knowledge().define(id, free_.knowledge().load(*model_[id].initializer, id));
    }
    for (const Port& input : graph.inputs) note_sizes(input.value, quote(model_[input.value].name));
    const Dims symbols = sizes_;
    for (Node* node : std::exchange(graph.nodes, {})) {
      subject_ = model_.describe(*node);
      try {
        visit(*node);
      } catch (const Undetermined&) {
        refuse("a size that it needs is not known");
      } catch (const CannotRun&) {
        refuse("it has the old size built in");
      }
      if (std::ranges::any_of(symbols, [](Dim symbol) { return slicewise::simplify(symbol).is_constant(); }))
        refuse("it runs only at the old size");
    }
    for (Port& output : graph.outputs) {
      if (!model_[output.value].is_input) forget_shape(model_, output);
    }
    builder_.finish();
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    fail<ModelError>("the dims cannot be freed at {}: {}", subject_, why);
  }
  Shape shape_of(ValueId id) { return free_.knowledge().current(id).shape; }
  Shape old_shape_of(ValueId id) { return fixed_.knowledge().current(id).shape; }
  bool is_freed(ValueId id, std::size_t axis) {
    return !shape_of(id)[axis].is_constant() && old_shape_of(id)[axis].is_constant();
  }

  bool has_freed_axis(ValueId id) {
    if (id == kAbsent || shape_of(id).size() != old_shape_of(id).size()) return false;
    return std::ranges::any_of(std::views::iota(std::size_t{0}, shape_of(id).size()),
                               [&](std::size_t axis) { return is_freed(id, axis); });
  }

  // The free sizes met so far that were this number.
  Dims sizes_that_were(Dim number) const {
    Dims found;
    for (const Dim size : sizes_) {
      if (old_sizes_.at(size) == number) push_unique(found, slicewise::simplify(size));
    }
    return found;
  }

  void note_sizes(ValueId id, const std::string& subject) {
    subject_ = subject;
    for (std::size_t axis = 0; has_freed_axis(id) && axis < shape_of(id).size(); ++axis) {
      if (!is_freed(id, axis)) continue;
      const Dim size = shape_of(id)[axis];
      const Dim old = old_shape_of(id)[axis];
      if (old.offset() <= 1) refuse(text("{} was {}, which leaves no trace of where that axis goes", size, old));
      if (traits_of(size).unbacked) refuse("its new shape is not known");
      if (old_sizes_.try_emplace(size, old).first->second != old)
        refuse(text("{} would stand for both {} and {}", size, old, old_sizes_.at(size)));
      push_unique(sizes_, size);
    }
  }

  void visit(Node& node) {
    bool reads_freed = false;
    for_each_use(node, [&](ValueId id) { reads_freed |= model_[id].graph == model_.main && has_freed_axis(id); });
    if (reads_freed && node.has_subgraphs) refuse("sizes are not followed into its body");
    const std::size_t first_new = model_.main->nodes.size();
    Node& copy = builder_.place(node);
    if (reads_freed || node.is("Expand") || node.is("Tile")) adapt(node, copy);
    free_.grow();
    for (const Node* added : model_.main->nodes | std::views::drop(first_new + 1)) free_.run_node(*added, *model_.main);
    if (model_[node.output(0)].producer == &copy) free_.run_node(copy, *model_.main);
    for (const ValueId id : node.outputs) note_sizes(id, subject_);
  }

  void adapt(const Node& node, Node& copy) {
    if (node.is("Shape") || node.is("Size") || node.is("Flatten") || node.is("Unsqueeze") ||
        (node.is("Squeeze") && node.inputs.size() + node.attributes.size() > 1))
      return;
    if (has_trait(node, kKeepsOrder)) return adapt_view(node, copy);
    Op old = fixed_.view(node, *model_.main);
    const auto mapping = find_mapping(old);
    if (!mapping) refuse("it is not known how it treats its axes");
    require_no_table(node, *mapping);
    if (node.is("Expand") || node.is("Tile")) return adapt_repeat(node, copy);
    if (mapping->size_operand) return adapt_resize(node, copy, *mapping->size_operand);
    require_plain_bounds(node, old, *mapping);
  }

  void set_sizes(const Node& node, Node& copy, std::size_t operand, Shape sizes) {
    put_input(model_, copy, operand, builder_.sizes(sizes));
    report_.changes.push_back({subject_, text("{} is now {}", old_shape_of(node.output(0)), sizes)});
  }

  void adapt_view(const Node& node, Node& copy) {
    const Shape from = shape_of(node.input(0));
    const Shape old = old_shape_of(node.output(0));
    if (!as_constants(old) || !as_constants(old_shape_of(node.input(0))))
      refuse("it already has free dims; fix those with --set first");
    Dims sizes(old);
    for (const AxisGroup& group : axis_groups(old_shape_of(node.input(0)), old)) {
      const Dim volume = product(from.subspan(group.from_begin, group.from_end - group.from_begin));
      if (!volume.is_constant())
        share_out(volume, std::span(sizes.data() + group.to_begin, group.to_end - group.to_begin));
    }
    // The node stays, unread.
    copy.outputs = {model_.arena.make(builder_.add_value()), 1};
    model_[copy.outputs[0]].producer = &copy;
    builder_.assign(node.output(0), builder_.reshape(node.input(0), sizes));
    report_.changes.push_back({subject_, text("{} is now {}", old, Shape(sizes))});
  }

  // Puts free sizes in the place of some of the numbers, so that the product is the volume.
  void share_out(Dim volume, std::span<Dim> sizes) {
    if (std::ranges::count(sizes, Dim(1)) + 1 == std::ssize(sizes)) {
      *std::ranges::find_if(sizes, [](Dim size) { return size != 1; }) = volume;
      return;
    }
    std::vector<Dims> readings(1);
    for (const Dim number : sizes) {
      Dims meanings = sizes_that_were(number);
      meanings.push_back(number);
      if (readings.size() * meanings.size() > kMostReadings) refuse("its target can be read in too many ways");
      for (const Dims& reading : std::exchange(readings, {})) {
        for (const Dim meaning : meanings) readings.emplace_back(reading).push_back(meaning);
      }
    }
    std::erase_if(readings, [&](const Dims& reading) { return !proves_equal(product(reading), volume); });
    if (readings.empty())
      refuse(
          text("it cuts {} into {}, and the file does not say which of those follows the size", volume, Shape(sizes)));
    if (readings.size() > 1)
      refuse(text("{} could stand for {} or for {}", Shape(sizes), Shape(readings[0]), Shape(readings[1])));
    std::ranges::copy(readings[0], sizes.begin());
  }

  void adapt_repeat(const Node& node, Node& copy) {
    const ValueId data = node.input(0);
    Dims sizes(old_shape_of(node.output(0)));
    const std::size_t added = sizes.size() - shape_of(data).size();
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      const bool is_kept = axis >= added && old_shape_of(data)[axis - added] == sizes[axis];
      const Dims meanings = is_kept ? Dims() : sizes_that_were(sizes[axis]);
      if (!meanings.empty())
        refuse(text("it repeats to {}, which could be that number or {}", sizes[axis], meanings[0]));
      if (is_kept) sizes[axis] = 1;
    }
    if (node.is("Expand") && has_freed_axis(data)) put_input(model_, copy, 1, builder_.sizes(sizes));
  }

  // A target size is that of the tensor which the result is joined with.
  void adapt_resize(const Node& node, Node& copy, std::size_t operand) {
    const ValueId result = node.output(0);
    Dims sizes(old_shape_of(result));
    const ValueId partner = find_partner(result);
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      if (!is_freed(node.input(0), axis)) continue;
      if (partner == kAbsent || old_shape_of(partner)[axis] != sizes[axis] || !is_freed(partner, axis))
        refuse(text("its target {} could be that number, a multiple, or another tensor's size", sizes[axis]));
      sizes[axis] = shape_of(partner)[axis];
    }
    set_sizes(node, copy, operand, sizes);
  }

  // An operand, already inferred, of an Add or a Concat that reads the value.
  ValueId find_partner(ValueId id) {
    for (std::uint32_t index = 0; index < model_.node_count(); ++index) {
      const Node& reader = model_.node(index);
      if ((!reader.is("Add") && !reader.is("Concat")) || !contains(reader.inputs, id)) continue;
      for (const ValueId other : reader.inputs) {
        const bool is_old = other < old_value_count_;
        if (other != id && is_old && has_freed_axis(other) && shape_of(other).size() == old_shape_of(id).size())
          return other;
      }
    }
    return kAbsent;
  }

  // An operand that runs along a freed axis with a fixed length has that size built in.
  void require_no_table(const Node& node, const Mapping& mapping) {
    HashSet<Label> freed;
    SmallVector<std::pair<Label, ValueId>> fixed;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const AxisUses& uses = mapping.inputs[i].axes;
      const Shape shape = shape_of(node.inputs[i]);
      for (std::size_t axis = 0; !uses.empty() && axis < shape.size(); ++axis) {
        const AxisUse& use = uses[uses.size() - shape.size() + axis];
        if (use.label == kNoLabel || use.link) continue;
        if (is_freed(node.inputs[i], axis)) freed.insert(use.label);
        if (shape[axis].constant() > 1) fixed.emplace_back(use.label, node.inputs[i]);
      }
    }
    for (const auto& [label, id] : fixed) {
      if (freed.contains(label))
        refuse(text("{}, which is {}, has the old size built in", quote(model_[id].name), shape_of(id)));
    }
    if (!node.is("Div") && !node.is("Mul")) return;
    for (const ValueId id : node.inputs) {
      const Tensor operand = fixed_.knowledge().current(id);
      const double number = operand.reals.size() == 1 ? operand.element(0).as_real().constant().value_or(0) : 0;
      const double whole = std::round(node.is("Div") || number == 0 ? number : 1 / number);
      if (whole > 2 && whole < kMaxSize && !sizes_that_were(static_cast<std::int64_t>(whole)).empty() &&
          is_sum(node.inputs[id == node.inputs[0] ? 1 : 0]))
        refuse(text("it divides a sum by {}, which could be that number or a size", whole));
    }
  }

  bool is_sum(ValueId id) const {
    return model_[id].producer != nullptr && model_[id].producer->op_type.starts_with("Reduce");
  }

  // A bound that counts from the start could as well have counted from the end.
  void require_plain_bounds(const Node& node, Op& old, const Mapping& mapping) {
    const auto require = [&](Dim bound, std::size_t axis, bool is_plain) {
      if (!is_plain && is_freed(node.input(0), axis))
        refuse(text("the index {} could count from the start of {}, or from its end", bound,
                    shape_of(node.input(0))[axis]));
    };
    if (node.is("Slice")) {
      for (const rules::AxisBounds& bounds : rules::slice_bounds(old)) {
        require(bounds.start, bounds.axis, bounds.start.constant().value_or(kMaxSize) <= 1);
        require(bounds.end, bounds.axis, bounds.end.constant().value_or(0) < 0 || bounds.end.constant() >= kMaxSize);
      }
    } else if (node.is("Split")) {
      require(old_shape_of(node.output(0))[*mapping.axis], *mapping.axis, !old.list("split", 1));
    } else if (node.op_type.starts_with("Gather") || node.op_type.starts_with("Scatter")) {
      const Tensor& indices = old.input(1);
      const bool is_edge =
          indices.has_integers() && indices.values.size() == 1 && indices.values[0].constant().value_or(1) <= 0;
      const bool is_constant =
          model_[node.input(1)].initializer != nullptr || (indices.has_values && indices.has_constants());
      for (std::size_t axis = 0; is_constant && axis < old.shape(0).size(); ++axis) {
        const bool is_indexed = mapping.inputs[0].axes[axis].label == kNoLabel;
        if (is_indexed && !is_edge && is_freed(node.input(0), axis))
          refuse(text("its indices, {}, have the old size built in", quote(model_[node.input(1)].name)));
      }
    }
  }

  Model& model_;
  Inference& fixed_;
  TransformReport& report_;
  Inference free_;
  Builder builder_;
  const std::size_t old_value_count_ = model_.value_count();
  Dims sizes_;  // Each free size met so far.
  HashMap<Dim, Dim> old_sizes_;
  std::string subject_;
};

}  // namespace

void free_axes(Model& model, const Options& options, std::span<const FreedAxis> axes, TransformReport& report) {
  Inference fixed(model, *model.main, options);
  Options freeing = with_free_shapes(model, fixed.result(), options, axes);
  freeing.non_empty = true;
  Freer(model, fixed, freeing, report).run();
  tidy_exactly(model, freeing);
  absorb_overrides(model, freeing);
}

}  // namespace slicewise::rewrite
