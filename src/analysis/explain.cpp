#include "analysis/explain.h"

#include "analysis/causes.h"
#include "analysis/facts.h"
#include "ops/values.h"

namespace slicewise {
namespace {

// Keeps the recursion within the stack; far more steps than anyone reads.
constexpr int kDeepest = 200;

// A dim, and a value that has it in its shape or among its elements.
struct Occurrence {
  ValueId value;
  Dim dim;
};

class Tracer {
 public:
  explicit Tracer(const Inferred& inferred) : inferred_(inferred), model_(inferred.model) {}

  Explanation::Axis trace(Occurrence place) {
    visit(place);
    for (const Atom* symbol : symbols_of(place.dim)) add_input(symbol->self);
    return {place.dim, std::move(inputs_), std::move(steps_)};
  }

 private:
  // What a node's results are made from: its inputs, or its subgraphs' outputs.
  std::vector<Occurrence> sources_of(const Node& node) const {
    std::vector<ValueId> ids;
    const auto add_outputs = [&](const Graph& graph) {
      if (!inferred_.reached(graph)) return;
      for (const Port& port : graph.outputs) ids.push_back(port.value);
    };
    if (node.callee != nullptr) add_outputs(*node.callee);
    ids.insert(ids.end(), node.inputs.begin(), node.inputs.end());
    for_each_subgraph(node, add_outputs);
    std::vector<Occurrence> places;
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
      const std::string from = text("axis {} of input {}", axis - shape.begin(), quote(model_[input.value].name));
      push_unique(inputs_, Explanation::Step{symbol, from});
      return;
    }
  }

  void visit(Occurrence place, int depth = 0) {
    if (!seen_.insert(place.dim).second || depth > kDeepest) return;
    // A node that only passes the dim on is no part of its story.
    std::vector<Occurrence> sources;
    while (const Node* node = model_[place.value].producer) {
      sources = sources_of(*node);
      const auto same = std::ranges::find(sources, place.dim, &Occurrence::dim);
      if (same == sources.end()) break;
      place = *same;
    }
    const Value& value = model_[place.value];
    if (value.producer == nullptr) {
      if (as_atom(place.dim) != nullptr && !traits_of(place.dim).unbacked) {
        add_input(place.dim);
      } else {
        steps_.push_back({place.dim, text("{} {}", value.is_input ? "input" : "initializer", quote(value.name))});
      }
      return;
    }
    const Atoms symbols = symbols_of(place.dim);
    const Atom* own = as_atom(place.dim);
    // A symbol that starts at this node comes from none of its operands.
    if (own != nullptr && own->kind == Kind::Symbol) sources.clear();
    for (const Occurrence& source : sources) {
      const Atoms theirs = symbols_of(source.dim);
      if (!theirs.empty() && std::ranges::includes(symbols, theirs, {}, &Atom::id, &Atom::id)) visit(source, depth + 1);
    }
    steps_.push_back({place.dim, model_.describe(*value.producer)});
  }

  const Inferred& inferred_;
  const Model& model_;
  HashSet<Dim> seen_;
  std::vector<Explanation::Step> inputs_;
  std::vector<Explanation::Step> steps_;
};

}  // namespace

Explanation explain(const Inferred& inferred, ValueId id) {
  const Tensor& tensor = inferred[id];
  Explanation explanation{view_of(inferred, id), view_of(inferred, id, tensor)};
  explanation.lacks_rank_or_dtype = !tensor.ranked || tensor.dtype == DType::Undefined;
  for (const Dim dim : tensor.shape) {
    const Cause cause =
        inferred.cause_of({.dtype = DType::Int64, .ranked = true, .cause = tensor.cause, .shape = {&dim, 1}});
    Explanation::Axis axis{dim};
    if (!dim.is_unknown()) axis = Tracer(inferred).trace({id, dim});
    if (cause) axis.unknown = unknown_of(inferred, cause);
    explanation.axes.push_back(std::move(axis));
  }
  return explanation;
}

}  // namespace slicewise
