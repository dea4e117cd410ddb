// The engine's results as plain data.
#include "dim/text/print.h"
#include "analysis/causes.h"
#include "analysis/requirement_text.h"
#include "report/report.h"

namespace slicewise::report {

Tally tally(const Inferred& inferred) {
  Tally counts;
  std::map<Cause, std::size_t> places;
  for_each_reached_graph(inferred, *inferred.model.main, [&](const Graph& graph) {
    counts.nodes += graph.nodes.size();
    for (const Node* node : graph.nodes) {
      for (const ValueId id : node->outputs) {
        if (id == kAbsent || node->is("Constant")) continue;
        ++counts.tensors;
        const Cause cause = inferred.cause_of(inferred[id]);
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

const Tensor& tensor_of(const Inferred& inferred, ValueId id) {
  const Value& value = inferred.model[id];
  return value.is_input && value.graph == inferred.model.main ? inferred.interface.declared(id) : inferred[id];
}

Unknown unknown_of(const Inferred& inferred, Cause cause) {
  return {std::string(code_of(cause.reason)), std::string(inferred.model[cause.value].name),
          describe(inferred, cause), advise(inferred, cause)};
}

TensorFacts facts_of(const Inferred& inferred, ValueId id) {
  const Tensor& tensor = tensor_of(inferred, id);
  TensorFacts facts{std::string(inferred.model[id].name), std::string(name_of(tensor.dtype)), to_string(tensor)};
  if (tensor.ranked) facts.shape.emplace(tensor.shape.begin(), tensor.shape.end());
  if (tensor.has_integers()) facts.values.emplace(tensor.values.begin(), tensor.values.end());
  if (const Cause cause = inferred.cause_of(tensor)) facts.unknown = unknown_of(inferred, cause);
  return facts;
}

std::vector<Requirement> requirements_of(const Inferred& inferred) {
  Symbols symbols;
  std::vector<Requirement> requirements;
  const auto describe = [&](const Node* node) {
    return inferred.model.describe(*node);
  };
  for (const auto& [condition, nodes] : write_requirements(find_requirements(inferred, symbols)))
    requirements.push_back({condition, join(nodes, ", ", describe)});
  return requirements;
}

std::vector<Requirement> exact_ranges_of(const Inferred& inferred) {
  std::vector<Requirement> ranges;
  for (const auto& [bound, node] : find_exact_ranges(inferred)) {
    const std::string below = proves(at_least(bound.value, -bound.limit)) ? "" : text("{} <= ", -bound.limit);
    const std::string above = below.empty() ? to_string(normalize(at_most(bound.value, bound.limit)))
                                            : text("({}) <= {}", bound.value, bound.limit);
    if (above != "True") ranges.push_back({below + above, inferred.model.describe(*node)});
  }
  return ranges;
}

std::vector<std::pair<std::string, std::string>> aliases_of(const Inferred& inferred) {
  std::vector<std::pair<std::string, std::string>> aliases;
  for (const auto& [symbol, declared_name, input, axis] : inferred.interface.aliases()) {
    if (!declared_name.empty()) {
      aliases.emplace_back(to_string(symbol), text("the dim named {}", quote(declared_name)));
    } else if (contains(inferred.interface.declared(input).shape, symbol)) {
      aliases.emplace_back(to_string(symbol), text("axis {} of {}", axis, quote(inferred.model[input].name)));
    }
  }
  return aliases;
}

}  // namespace slicewise::report
