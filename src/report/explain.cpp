// Why a tensor has its shape: for each dim, the nodes that computed it.
#include "analysis/causes.h"
#include "ops/values.h"
#include "report/report.h"

namespace slicewise::report {
namespace {

constexpr std::size_t kMostSteps = 12;

struct Place {
  ValueId value;
  Dim dim;
};

class Tracer {
 public:
  explicit Tracer(const Inferred& inferred) : inferred_(inferred), model_(inferred.model) {}

  // Earliest first.
  Rows trace(Place place) {
    visit(place);
    for (const Atom* symbol : symbols_of(place.dim)) add_input(symbol->self);
    if (steps_.size() > kMostSteps) {
      const std::size_t hidden = steps_.size() - kMostSteps + 1;
      steps_.erase(steps_.begin() + kMostSteps / 2,
                   steps_.begin() + static_cast<std::ptrdiff_t>(kMostSteps / 2 + hidden));
      steps_.insert(steps_.begin() + kMostSteps / 2, {"...", counted(hidden, "step")});
    }
    inputs_.insert(inputs_.end(), steps_.begin(), steps_.end());
    return inputs_;
  }

 private:
  // What a node's results are made from: its inputs, or its subgraphs' outputs.
  std::vector<Place> sources_of(const Node& node) const {
    std::vector<ValueId> ids;
    const auto add_outputs = [&](const Graph& graph) {
      for (const Port& port : inferred_.reached(graph) ? graph.outputs : std::vector<Port>())
        ids.push_back(port.value);
    };
    if (node.callee != nullptr) add_outputs(*node.callee);
    ids.insert(ids.end(), node.inputs.begin(), node.inputs.end());
    for_each_subgraph(node, add_outputs);
    std::vector<Place> places;
    for (const ValueId id : ids) {
      const Tensor& tensor = inferred_[id];
      for (const Dim dim : concatenate({tensor.shape, tensor.has_integers() ? tensor.values : Shape()}))
        places.push_back({id, simplify(dim)});
    }
    return places;
  }

  void add_input(Dim symbol) {
    for (const Port& input : model_.main->inputs) {
      const Shape shape = inferred_.interface.declared(input.value).shape;
      const auto axis = std::ranges::find(shape, symbol);
      if (axis == shape.end()) continue;
      return push_unique(inputs_, Rows::value_type(to_string(symbol), text("axis {} of input {}", axis - shape.begin(),
                                                                           quote(model_[input.value].name))));
    }
  }

  void visit(Place place, int depth = 0) {
    constexpr int kDeepest = 200;
    if (!seen_.insert(place.dim).second || depth > kDeepest) return;
    // A node that only passes the dim on is no part of its story.
    std::vector<Place> sources;
    for (const Node* node = nullptr; (node = model_[place.value].producer) != nullptr;) {
      sources = sources_of(*node);
      const auto same = std::ranges::find(sources, place.dim, &Place::dim);
      if (same == sources.end()) break;
      place = *same;
    }
    const Value& value = model_[place.value];
    if (value.producer == nullptr) {
      if (as_atom(place.dim) != nullptr && !traits_of(place.dim).unbacked) return add_input(place.dim);
      return void(steps_.emplace_back(to_string(place.dim),
                                      text("{} {}", value.is_input ? "input" : "initializer", quote(value.name))));
    }
    const Atoms symbols = symbols_of(place.dim);
    const Atom* own = as_atom(place.dim);
    for (const Place& source : own != nullptr && own->kind == Kind::Symbol ? std::vector<Place>() : sources) {
      const Atoms theirs = symbols_of(source.dim);
      if (!theirs.empty() && std::ranges::includes(symbols, theirs, {}, &Atom::id, &Atom::id)) visit(source, depth + 1);
    }
    steps_.emplace_back(to_string(place.dim), model_.describe(*value.producer));
  }

  const Inferred& inferred_;
  const Model& model_;
  HashSet<Dim> seen_;
  Rows inputs_;
  Rows steps_;
};

}  // namespace

std::vector<Derivation> derive(const Inferred& inferred, ValueId id) {
  const Tensor& tensor = inferred[id];
  std::vector<Derivation> dims;
  for (const Dim dim : tensor.shape) {
    const Cause cause =
        inferred.cause_of({.dtype = DType::Int64, .ranked = true, .cause = tensor.cause, .shape = {&dim, 1}});
    dims.push_back({dim, dim.is_unknown() ? Rows() : Tracer(inferred).trace({id, dim}), cause});
  }
  return dims;
}

std::string explain(const Inferred& inferred, ValueId id) {
  const Tensor& tensor = inferred[id];
  const auto why = [&](Cause cause) {
    return Rows{{"unknown because", describe(inferred, cause)}, {"what to do", advise(inferred, cause)}};
  };
  std::string out = text("{}: {}\n", printable(inferred.model[id].name), to_string(tensor));
  if (!tensor.ranked || tensor.dtype == DType::Undefined) {
    if (const Cause cause = inferred.cause_of(tensor))
      out += section(tensor.ranked ? "Element type" : "Rank", why(cause));
  }
  std::size_t axis = 0;
  for (auto& [dim, steps, cause] : derive(inferred, id)) {
    if (cause) std::ranges::copy(why(cause), std::back_inserter(steps));
    out += section(text("Axis {}: {}", axis++, dim), steps, steps.size());
  }
  return out;
}

}  // namespace slicewise::report
