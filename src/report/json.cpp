#include "report/json.h"

#include <nlohmann/json.hpp>

#include "analysis/causes.h"
#include "report/hints.h"
#include "slicewise/check.h"

namespace slicewise::report {
namespace {

using Json = nlohmann::ordered_json;

// All ASCII, so that no name can drive a terminal.
std::string dump(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

template <class Range, class Convert>
Json list_of(const Range& items, const Convert& convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json encode(const Unknown& unknown) {
  return {{"code", unknown.code},
          {"tensor", unknown.tensor},
          {"description", unknown.description},
          {"advice", unknown.advice}};
}

Json encode(const std::vector<Requirement>& requirements) {
  return list_of(requirements, [](const Requirement& r) { return Json{{"condition", r.condition}, {"node", r.node}}; });
}

Json encode(Dim dim) { return dim.is_constant() ? Json(dim.offset()) : Json(to_string(dim)); }

Json encode(const std::vector<Dim>& dims) {
  return list_of(dims, [](Dim dim) { return encode(dim); });
}

Json encode(const Operation& operation) {
  Json arguments = Json::object();
  for (const auto& [name, value] : operation.arguments) {
    Json& slot = arguments[name];
    if (const auto* dim = std::get_if<Dim>(&value)) slot = encode(*dim);
    if (const auto* list = std::get_if<std::vector<Dim>>(&value)) slot = encode(*list);
    if (const auto* word = std::get_if<std::string>(&value)) slot = *word;
  }
  return {{"name", operation.name}, {"arguments", arguments}};
}

// Every report starts with these.
Json start_report(const std::vector<Requirement>& requirements) {
  return {{"version", version()},
          {"requirements", list_of(requirements, [](const Requirement& r) { return r.condition; })},
          {"requirement_nodes", list_of(requirements, [](const Requirement& r) { return r.node; })}};
}

class TensorEncoder {
 public:
  explicit TensorEncoder(const Inferred& inferred) : inferred_(inferred) {}

  Json operator()(ValueId id) {
    const Tensor& tensor = tensor_of(inferred_, id);
    Json object{{"name", inferred_.model[id].name},
                {"dtype", name_of(tensor.dtype)},
                {"shape", tensor.ranked ? dims(tensor.shape) : Json()}};
    if (tensor.container != Container::Tensor) object["type"] = to_string(tensor);
    if (tensor.has_integers()) object["values"] = dims(tensor.values);
    if (inferred_.model[id].is_input && inferred_.model[id].initializer != nullptr) object["optional"] = true;
    if (const Cause cause = inferred_.cause_of(tensor))
      object["unknown"] = {{"code", code_of(cause.reason)}, {"description", describe(inferred_, cause)}};
    return object;
  }

 private:
  Json dims(Shape shape) {
    return list_of(shape, [&](Dim dim) -> Json {
      if (dim.is_constant()) return dim.offset();
      if (dim.is_unknown()) return nullptr;
      std::string& formula = texts_[dim];
      if (formula.empty()) formula = to_string(dim);
      return formula;
    });
  }

  const Inferred& inferred_;
  HashMap<Dim, std::string> texts_;
};

}  // namespace

std::string to_json(const SliceQuery& query, std::span<const SliceAnswer> answers) {
  std::vector<std::string> requirements;
  const Json outputs = list_of(answers, [&](const SliceAnswer& answer) {
    for (const Condition& condition : answer.selection.conditions) push_unique(requirements, to_string(condition));
    Json translations = Json::object();
    for (std::size_t i = 0; i < query.to.size(); ++i) {
      translations[query.to[i]] =
          list_of(answer.translations[i], [](const Operation& operation) { return encode(operation); });
    }
    const auto window = [](const Window& w) {
      return Json{{"start", encode(shorten(w.start))}, {"step", encode(w.step)}, {"count", encode(w.count)}};
    };
    return Json{{"slice", answer.key},
                {"shape", encode(answer.selection.shape())},
                {"windows", list_of(answer.selection.windows, window)},
                {"translations", translations}};
  });
  return dump({{"version", version()}, {"requirements", requirements}, {"outputs", outputs}});
}

std::string error_json(std::string_view message) {
  return dump({{"version", version()}, {"error", message}, {"requirements", Json::array()}}) + "\n";
}

std::string to_json(const Inferred& inferred, const std::optional<rewrite::Outcome>& outcome) {
  const Graph& graph = *inferred.model.main;
  const Tally counts = tally(inferred);
  TensorEncoder encode_tensor(inferred);
  const auto encode_port = [&](const Port& port) { return encode_tensor(port.value); };
  const std::vector<Requirement> requirements = requirements_of(inferred);
  Json report = start_report(requirements);
  report.update(Json{
      {"inputs", list_of(graph.inputs, encode_port)},
      {"outputs", list_of(graph.outputs, encode_port)},
      {"assumptions", inferred.interface.assumptions()},
      {"undecided", list_of(inferred.findings.undecided,
                            [&](std::uint32_t id) { return inferred.model.describe(inferred.model.node(id)); })},
      {"declared_ranks", list_of(inferred.declared_ranks(), [&](ValueId id) { return inferred.model[id].name; })},
      {"hints", hints_for(inferred, requirements)},
      {"exact_ranges", encode(exact_ranges_of(inferred))},
      {"aliases", list_of(aliases_of(inferred),
                          [](const auto& alias) { return Json{{"name", alias.first}, {"meaning", alias.second}}; })},
      {"counts",
       {{"nodes", counts.nodes},
        {"tensors", counts.tensors},
        {"exact", counts.exact},
        {"trusted", inferred.findings.trusted.size()}}},
      {"causes", list_of(counts.causes,
                         [&](const auto& entry) {
                           Json cause = encode(unknown_of(inferred, entry.first));
                           cause["tensors"] = entry.second;
                           return cause;
                         })},
  });
  if (outcome) {
    const auto encode_node = [](const auto& entry) { return Json{{"node", entry.first}, {"why", entry.second}}; };
    report.update(Json{{"nodes_before", outcome->before},
                       {"nodes_after", outcome->after},
                       {"rewrites", outcome->applied},
                       {"not_lowered", list_of(outcome->not_lowered, encode_node)}});
  }
  // The tensors are written one by one: as a tree they would take ten times the memory.
  report["tensors"] = Json::array();
  std::string out = dump(report);
  out.resize(out.size() - std::string_view("]}").size());
  for_each_reached_graph(inferred, graph, [&](const Graph& each) {
    for_each_value(inferred.model, each,
                   [&](ValueId id) { (out += out.back() == '[' ? "" : ",") += dump(encode_tensor(id)); });
  });
  return out += "]}";
}

std::string explain_json(const Inferred& inferred, ValueId id) {
  Json report = start_report(requirements_of(inferred));
  report["tensor"] = TensorEncoder(inferred)(id);
  report["dims"] = list_of(derive(inferred, id), [&](const Derivation& each) {
    Json dim{{"dim", encode(each.dim)}, {"steps", list_of(each.steps, [](const auto& step) {
                                           return Json{{"dim", step.first}, {"from", step.second}};
                                         })}};
    if (each.cause) dim["unknown"] = encode(unknown_of(inferred, each.cause));
    return dim;
  });
  return dump(report);
}

}  // namespace slicewise::report

std::string slicewise::CheckReport::json() const {
  using namespace report;
  Json out = start_report(requirements);
  out["ok"] = ok();
  out["undecided"] = undecided;
  out["sizes"] = sizes;
  out["faults"] = list_of(faults, [](const Fault& f) {
    return Json{{"kind", f.kind}, {"message", f.message}, {"sizes", f.sizes}, {"nearest", f.nearest}};
  });
  return dump(out);
}
