// Whether the items of a batch are independent, and whether dims that are declared free really are.
#include "analysis/checker.h"
#include "analysis/independence.h"

namespace slicewise {
namespace {

std::vector<BatchAxis> read_item_axes(const Inferred& inferred, std::span<const std::string> texts) {
  const Model& model = inferred.model;
  const auto named = read_axes(inferred, texts, model.main->inputs);
  std::vector<BatchAxis> axes;
  for (const Port& input : model.main->inputs) {
    const auto found = named.find(input.value);
    if (found != named.end() && found->second) axes.push_back({input.value, *found->second});
  }
  if (axes.empty()) fail("--independent names no axis");
  const Dim count = inferred[axes[0].input].shape[axes[0].axis];
  for (const auto [input, axis] : axes) {
    if (inferred[input].shape[axis] != count)
      fail("{} has {} items, but {} has {}", quote(model[axes[0].input].name), count, quote(model[input].name),
           inferred[input].shape[axis]);
  }
  // A number may be equal by chance, but a symbol is not.
  for (const Port& input : model.main->inputs) {
    const Shape shape = inferred[input.value].shape;
    const auto axis = std::ranges::find(shape, count);
    if (!count.is_constant() && !named.contains(input.value) && axis != shape.end())
      axes.push_back({input.value, static_cast<std::size_t>(axis - shape.begin())});
  }
  return axes;
}

// Why the items cannot be followed from these axes, if so.
std::string why_untraceable(const Inferred& inferred, std::span<const BatchAxis> axes, Dim count) {
  if (count.is_constant())
    return count.offset() > 1 ? "" : text("a fixed batch of {} shows nothing of how items affect each other", count);
  const Atom* symbol = as_atom(count);
  if (symbol == nullptr || symbol->kind != Kind::Symbol) return text("their number, {}, is a formula", count);
  for (const auto [input, axis] : axes) {
    if (std::ranges::count_if(inferred[input].shape, [&](Dim dim) { return mentions(dim, *symbol); }) > 1)
      return text("{} has {} on two axes", quote(inferred.model[input].name), count);
  }
  return "";
}

}  // namespace

void Checker::check_independence(std::span<const std::string> texts) {
  Inference inference(model_, *model_.main, given_);
  const std::vector<BatchAxis> axes = read_item_axes(inference.result(), texts);
  const Dim count = inference.result()[axes[0].input].shape[axes[0].axis];
  std::string why = why_untraceable(inference.result(), axes, count);
  if (why.empty()) {
    const auto stop = trace_items(inference, axes, count).stop;
    if (!stop) {
      for (const auto [input, axis] : axes) report_.independent.push_back(text("{}:{}", model_[input].name, axis));
      return;
    }
    if (stop->mixes) {
      report_.faults.push_back({"mixes-items", text("{}: {}", model_.describe(*stop->node), stop->why)});
      return;
    }
    why = text("at {}, {}", model_.describe(*stop->node), stop->why);
  }
  note_undecided(text("whether the items are independent: {}", why));
}

void Checker::warn_of_pinned_dims() {
  // Then the caller pinned it, not the graph.
  if (!given_.assume.empty() || !given_.output_shapes.empty()) return;
  for (const Port& input : model_.main->inputs) {
    for (const Dim dim : general().interface.declared(input.value).shape) {
      const auto size = as_atom(dim) != nullptr ? simplify(dim).constant() : std::nullopt;
      if (!size) continue;
      push_unique(report_.warnings,
                  text("{} is declared free, but the graph accepts only {}; `slicewise make-dynamic` can free it",
                       quote(to_string(dim)), *size));
    }
  }
}

}  // namespace slicewise
