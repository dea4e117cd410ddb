#include "rewrite/extract/extract.h"

#include "analysis/keys.h"
#include "rewrite/engine/names.h"
#include "rewrite/engine/staging.h"
#include "rewrite/extract/steps.h"
#include "rewrite/simplify.h"

namespace slicewise::rewrite {
namespace {

std::vector<NamedTensor> read_tensors(const Model& model, std::span<const std::string> texts) {
  std::vector<NamedTensor> tensors;
  for (const std::string& typed : texts) {
    const KeyedName found = read_keyed_name(model, typed);
    for (const ValueId id : found.values) push_unique(tensors, NamedTensor{id, found.key});
  }
  return tensors;
}

std::vector<NamedTensor> whole_outputs(const Model& model) {
  std::vector<NamedTensor> tensors;
  for (const Port& output : model.main->outputs) tensors.push_back({output.value, std::nullopt});
  return tensors;
}

}  // namespace

TransformReport extract(Model& model, Options& options, const ExtractOptions& choices) {
  TransformReport report{.nodes_before = count_computing_nodes(model)};
  absorb_overrides(model, options);
  const auto inputs = read_tensors(model, choices.inputs);
  const auto outputs = choices.outputs.empty() ? whole_outputs(model) : read_tensors(model, choices.outputs);
  for (const NamedTensor& input : inputs) {
    if (input.key) fail("an input takes no key, but {} has one", quote(model[input.value].name));
  }
  const auto drop_what_is_unused = [&] {
    remove_unused_parts(model);
    drop_unused_functions(model);
    drop_stale_assumptions(model, options);
  };
  cut_between(model, options, inputs, outputs);
  if (std::ranges::any_of(outputs, [](const NamedTensor& each) { return each.key.has_value(); })) {
    drop_what_is_unused();
    slice_outputs(model, options, outputs);
  }
  // Only now, since a key may use the dims of an input that nothing else reads.
  drop_unread_inputs(model, inputs);
  drop_what_is_unused();
  rename_ports(model, choices.rename);
  // Inner tensors make way for the new names.
  settle_names(model, *model.main);
  if (!choices.rename.empty()) drop_stale_assumptions(model, options);
  model.weights().repacks_data = true;
  report.nodes_after = count_computing_nodes(model);
  return report;
}

}  // namespace slicewise::rewrite
