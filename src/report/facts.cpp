// The engine's results as plain data.
#include "dim/print.h"
#include "infer/causes.h"
#include "infer/requirement_text.h"
#include "report/report.h"

namespace slicewise::report {

Tally tally(const Inference& inference) {
  Tally counts;
  std::map<Cause, std::size_t> places;
  for_each_reached_graph(inference, *inference.model.main, [&](const Graph& graph) {
    counts.nodes += graph.nodes.size();
    for (const Node* node : graph.nodes) {
      for (const ValueId id : node->outputs) {
        if (id == kAbsent || node->is("Constant")) continue;
        ++counts.tensors;
        const Cause cause = inference.cause_of(inference[id]);
        counts.exact += std::size_t{!cause};
        if (!cause) continue;
        const auto [place, is_new] = places.try_emplace(cause, counts.causes.size());
        if (is_new) counts.causes.emplace_back(cause, 0);
        ++counts.causes[place->second].second;
      }
    }
  });
  return counts;
}

const Tensor& tensor_of(const Inference& inference, ValueId id) {
  const Value& value = inference.model[id];
  return value.is_input && value.graph == inference.model.main ? inference.interface.declared(id) : inference[id];
}

Unknown unknown_of(const Inference& inference, Cause cause) {
  return {std::string(code_of(cause.reason)), std::string(inference.model[cause.value].name),
          describe(inference, cause), advise(inference, cause)};
}

TensorFacts facts_of(const Inference& inference, ValueId id) {
  const Tensor& tensor = tensor_of(inference, id);
  TensorFacts facts{std::string(inference.model[id].name), std::string(name_of(tensor.dtype)), to_string(tensor)};
  if (tensor.ranked) facts.shape.emplace(tensor.shape.begin(), tensor.shape.end());
  if (tensor.has_integers()) facts.values.emplace(tensor.values.begin(), tensor.values.end());
  if (const Cause cause = inference.cause_of(tensor)) facts.unknown = unknown_of(inference, cause);
  return facts;
}

std::vector<Requirement> requirements_of(const Inference& inference) {
  Symbols symbols;
  std::vector<Requirement> requirements;
  const auto describe = [&](const Node* node) {
    return node != nullptr ? inference.model.describe(*node) : "a stated output shape";
  };
  for (const auto& [condition, nodes] : write_requirements(find_requirements(inference, symbols)))
    requirements.push_back({condition, join(nodes, ", ", describe)});
  return requirements;
}

std::vector<Requirement> exact_ranges_of(const Inference& inference) {
  std::vector<Requirement> ranges;
  for (const auto& [bound, node] : find_exact_ranges(inference)) {
    const std::string below = proves(at_least(bound.value, -bound.limit)) ? "" : text("{} <= ", -bound.limit);
    const std::string above = below.empty() ? to_string(normalize(at_most(bound.value, bound.limit)))
                                            : text("({}) <= {}", bound.value, bound.limit);
    if (above != "True") ranges.push_back({below + above, inference.model.describe(*node)});
  }
  return ranges;
}

std::vector<std::pair<std::string, std::string>> aliases_of(const Inference& inference) {
  std::vector<std::pair<std::string, std::string>> aliases;
  for (const auto& [symbol, declared_name, input, axis] : inference.interface.aliases()) {
    if (!declared_name.empty()) {
      aliases.emplace_back(to_string(symbol), text("the dim named {}", quote(declared_name)));
    } else if (contains(inference.interface.declared(input).shape, symbol)) {
      aliases.emplace_back(to_string(symbol), text("axis {} of {}", axis, quote(inference.model[input].name)));
    }
  }
  return aliases;
}

}  // namespace slicewise::report
