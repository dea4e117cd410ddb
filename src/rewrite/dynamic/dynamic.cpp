#include "rewrite/dynamic/dynamic.h"

#include "infer/shape_text.h"
#include "rewrite/engine/staging.h"

namespace slicewise::rewrite {
namespace {

// A traced export may declare a dim as free, and yet run at only one size of it.
void fix_pinned_dims(Model& model, Options& options, TransformReport& report,
                     HashMap<ValueId, std::vector<Extent>>& declared) {
  Inference inference(model, *model.main, options, Inference::kInputsOnly);
  const auto is_fixed = [&](const Port& input) {
    return as_constants(inference.result()[input.value].shape).has_value();
  };
  if (std::ranges::all_of(model.main->inputs, is_fixed)) return;
  Inference whole(model, *model.main, options);
  for (const Port& input : model.main->inputs) {
    for (const Dim dim : whole.result().interface.declared(input.value).shape) {
      const auto size = as_atom(dim) != nullptr ? slicewise::simplify(dim).constant() : std::nullopt;
      if (!size) continue;
      const std::string setting = text("{}={}", dim, *size);
      if (!contains(options.set, setting))
        report.changes.push_back({quote(to_string(dim)), text("was declared free, but could only be {}", *size)});
      push_unique(options.set, setting);
      if (input.declared != nullptr && input.declared->type.shape)
        declared[input.value].assign(input.declared->type.shape->begin(), input.declared->type.shape->end());
    }
  }
}

std::vector<FreedAxis> read_freed_axes(const Inferred& inferred, std::span<const std::string> texts) {
  std::vector<FreedAxis> freed;
  for (const std::string& typed : texts) {
    const std::size_t sign = typed.rfind('=');
    const std::string name(sign == std::string::npos ? "" : trim(std::string_view(typed).substr(sign + 1)));
    if (is_nameless(name)) fail("{} is not NAME:AXIS=SYMBOL", quote(typed));
    for (const auto& [input, axis] :
         read_axes(inferred, std::array{typed.substr(0, sign)}, inferred.model.main->inputs)) {
      if (!axis) fail("{} names no axis", quote(typed));
      const Dim size = inferred[input].shape[*axis];
      if (!size.is_constant())
        fail("axis {} of {} is already free: it is {}", *axis, quote(inferred.model[input].name), size);
      freed.push_back({input, *axis, name});
    }
  }
  std::ranges::sort(freed, {}, [](const FreedAxis& each) { return std::pair(each.input, each.axis); });
  return freed;
}

struct Batch {
  std::vector<BatchAxis> inputs;
  OutputAxes outputs;
  Dim count;
};

Batch read_batch(const Inferred& inferred, const DynamicOptions& choices, std::span<const FreedAxis> freed) {
  const Model& model = inferred.model;
  std::vector<Port> ports = model.main->inputs;
  ports.insert(ports.end(), model.main->outputs.begin(), model.main->outputs.end());
  const auto axes = read_axes(inferred, choices.batch_axes, ports);
  Batch batch;
  for (const auto& [id, axis] : axes) batch.outputs.emplace(model[id].name, axis);
  for (const Port& port : model.main->inputs) {
    const Value& input = model[port.value];
    const Tensor& tensor = inferred[port.value];
    const auto given = axes.find(port.value);
    const bool is_plain = tensor.container == Container::Tensor && input.initializer == nullptr;
    if (is_plain && !tensor.ranked)
      fail<ModelError>("{} has no shape; give it one with --input-shape", quote(input.name));
    const auto axis = given != axes.end()
                          ? given->second
                          : (is_plain && !tensor.shape.empty() ? std::optional<std::size_t>(0) : std::nullopt);
    const auto is_it = [&](const FreedAxis& other) { return other.input == port.value && other.axis == axis; };
    if (!axis || std::ranges::any_of(freed, is_it)) continue;
    const Dim count = tensor.shape[*axis];
    if (!batch.inputs.empty() && count != batch.count) {
      fail<ModelError>(
          "the batch of {} is {}, but axis {} of {} is {}; say where its batch is with --batch-axis {}:AXIS, or :none "
          "if all items share it",
          quote(model[batch.inputs[0].input].name), batch.count, *axis, quote(input.name), count,
          printable(input.name));
    }
    batch.count = count;
    batch.inputs.push_back({port.value, *axis});
  }
  return batch;
}

std::string name_batch(const Inferred& inferred, const BatchAxis& first, std::span<const FreedAxis> freed,
                       const HashMap<ValueId, std::vector<Extent>>& declared) {
  const auto old = declared.find(first.input);
  const std::string_view old_name = old != declared.end() ? old->second[first.axis].name : "";
  const bool is_word = !is_nameless(old_name) && std::ranges::all_of(old_name, [](char c) {
    return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_';
  });
  std::string name(is_word ? old_name : "batch");
  while (inferred.context.find_symbol(name) || std::ranges::count(freed, name, &FreedAxis::name) > 0) name += '_';
  return name;
}

// Those that set a dim which does not exist yet.
std::vector<std::string> take_late_settings(const Model& model, Options& options, std::span<const std::string> freed) {
  const auto is_declared = [&](std::string_view name) {
    return std::ranges::any_of(model.main->inputs, [&](const Port& input) {
      return input.declared != nullptr && input.declared->type.shape &&
             std::ranges::count(*input.declared->type.shape, name, &Extent::name) > 0;
    });
  };
  const auto is_freed = [&](std::string_view name) {
    return std::ranges::any_of(freed, [&](const std::string& typed) { return typed.ends_with(text("={}", name)); });
  };
  const std::vector<std::string> given = std::exchange(options.set, {});
  std::vector<std::string> late;
  for (const auto& [name, value] : read_settings(std::vector<std::string_view>(given.begin(), given.end()))) {
    const bool is_late = (name == "batch" && !is_declared(name)) || is_freed(name);
    (is_late ? late : options.set).push_back(text("{}={}", name, value));
  }
  return late;
}

}  // namespace

void declare_extent(Model& model, ValueId input, std::size_t axis, Extent extent) {
  Port& port = *std::ranges::find(model.main->inputs, input, &Port::value);
  ValueType type = port.declared->type;
  std::vector<Extent> shape(type.shape->begin(), type.shape->end());
  shape[axis] = {extent.size, model.arena.copy_text(extent.name)};
  type.shape = shape;
  declare(model, port, type);
}

TransformReport make_dynamic(Model& model, Options& options, const DynamicOptions& choices) {
  TransformReport report{.nodes_before = count_computing_nodes(model)};
  const std::vector<std::string> late_settings = take_late_settings(model, options, choices.free);
  HashMap<ValueId, std::vector<Extent>> declared;
  fix_pinned_dims(model, options, report, declared);
  absorb_overrides(model, options);
  prepare_for_building(model, options);

  const Inference fixed(model, *model.main, options);
  const std::vector<FreedAxis> freed = read_freed_axes(fixed.result(), choices.free);
  Batch batch = read_batch(fixed.result(), choices, freed);
  const bool has_fixed_batch = !batch.inputs.empty() && batch.count.is_constant();
  if (!has_fixed_batch && freed.empty())
    fail<ModelError>("{}; name other dims with --free",
                     batch.inputs.empty() ? "no input has a batch axis" : "the batch is already free");
  if (has_fixed_batch && batch.count == 0) fail<ModelError>("the batch is 0, so the model says nothing of an item");

  if (has_fixed_batch && batch.count != 1) {
    keep_one_item(model, options, batch.inputs, batch.count, batch.outputs);
    tidy_exactly(model, options);
  }
  if (!freed.empty()) free_axes(model, options, freed, report);
  if (has_fixed_batch) {
    const std::string name = name_batch(fixed.result(), batch.inputs[0], freed, declared);
    add_batch(model, options, {batch.inputs, batch.outputs, name, choices.loop}, report);
    options.assume.push_back(text("{} >= 1", name));
  }
  options.set = late_settings;
  tidy_exactly(model, options);
  report.nodes_after = count_computing_nodes(model);
  return report;
}

}  // namespace slicewise::rewrite
