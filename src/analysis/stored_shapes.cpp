#include "analysis/stored_shapes.h"

#include "analysis/sizes.h"
#include "dim/text/print.h"

namespace slicewise {
namespace {

// The search for sizes at which a stored dim is false starts from each of these.
constexpr std::array<std::int64_t, 4> kTrialSizes{2, 37, 224, 1};

class StoredShapes {
 public:
  StoredShapes(Inference& inference, Symbols& symbols, std::span<const Clause> constraints, std::vector<Fault>& faults)
      : inference_(inference),
        inferred_(inference.result()),
        model_(inferred_.model),
        symbols_(symbols),
        constraints_(constraints),
        faults_(faults) {}

  void check() {
    for (const Port& output : model_.main->outputs) note_ties(output.value);
    for_each_reached_graph(inferred_, *model_.main, [&](const Graph& graph) {
      for_each_value(model_, graph, [&](ValueId id) { check_stored(id); });
    });
  }

 private:
  // A decoder's mask and its new cache share a name such as "past + 1" or "total". That says how the inputs' sizes
  // belong together, though no node enforces it, so the stored shapes are judged at sizes that keep the tie.
  void note_ties(ValueId output) {
    const Declaration* declared = model_[output].declared;
    const Tensor& actual = inferred_[output];
    if (declared == nullptr || !declared->type.shape || declared->type.shape->size() != actual.shape.size()) return;
    const Tensor stored = inference_.from_stored_type(declared->type);
    for (std::size_t i = 0; i < actual.shape.size(); ++i) {
      const Atom* named = as_atom(stored.shape[i]);
      const Dim size = actual.shape[i];
      if (named == nullptr || named->kind != Kind::Symbol || size.is_unknown() || traits_of(size).unbacked) continue;
      const bool is_formula = (*declared->type.shape)[i].name.find('+') != std::string_view::npos;
      const bool is_total = is_formula ? !size.is_constant() : terms_of(size).size() > 1;
      if (!is_total || mentions(size, *named)) continue;
      ties_.try_emplace(to_string(named->self), Clause{equal(copy_into(symbols_.context(), named->self - size), 0)});
    }
  }

  // Sizes that meet the requirements and at which the two dims differ.
  std::optional<Sizes> sizes_where_different(Dim a, Dim b) {
    if (a.is_unknown() || b.is_unknown() || proves_equal(a, b)) return std::nullopt;
    if (proves(not_equal(a, b))) return Sizes();
    if (traits_of(a - b).unbacked) return std::nullopt;
    const auto [entry, is_new] = witnesses_.try_emplace(a - b);
    if (!is_new) return entry->second;
    std::vector<Clause> clauses(constraints_.begin(), constraints_.end());
    for (const auto& [symbol, tie] : ties_) clauses.push_back(tie);
    clauses.push_back({not_equal(copy_into(symbols_.context(), a - b), 0)});
    // Exporters write shapes for inputs that are not empty.
    for (const Atom* symbol : symbols_of(a - b))
      clauses.push_back({at_least(copy_into(symbols_.context(), symbol->self), 1)});
    for (const std::int64_t size : kTrialSizes) {
      Sizes start;
      for (const SymbolInfo& symbol : symbols_.context().symbols()) start[symbol.name] = size;
      auto found = nearest_sizes(clauses, start);
      if (found.empty()) continue;
      std::erase_if(found[0], [&](const auto& each) { return !contains(symbol_names(a - b), each.first); });
      entry->second = found[0];
      return found[0];
    }
    return std::nullopt;
  }

  void check_stored(ValueId id) {
    const Value& value = model_[id];
    const Tensor& actual = inferred_[id];
    if (value.declared == nullptr || value.is_input || inferred_.findings.trusted.contains(id)) return;
    const ValueType& type = value.declared->type;
    const Tensor stored = inference_.from_stored_type(type);
    const auto extents = type.shape.value_or(std::span<const Extent>());
    const auto add_fault = [&](const std::string& detail, const Sizes& sizes) {
      const auto show = [](const Extent& e) -> std::string {
        if (e.size >= 0) return std::to_string(e.size);
        return e.name.empty() ? "?" : printable(e.name);
      };
      faults_.push_back({"stored-shape",
                         text("{} is stored as {}[{}], but is {}{}", quote(value.name), name_of(type.dtype),
                              type.shape ? join(extents, ", ", show) : "...", to_string(actual), detail),
                         sizes});
    };
    const bool types_differ =
        stored.dtype != actual.dtype && stored.dtype != DType::Undefined && actual.dtype != DType::Undefined;
    if (types_differ || (stored.ranked && actual.ranked && stored.shape.size() != actual.shape.size()))
      return add_fault("", {});
    // A subgraph runs only at some sizes, so there only a dim that is never right is a fault.
    const bool always_runs = value.graph == model_.main;
    for (std::size_t i = 0; actual.ranked && i < stored.shape.size(); ++i) {
      Dim claimed = stored.shape[i];
      // Any other name claims that its dims are equal.
      const bool is_own_name =
          claimed.is_unknown() && always_runs && !is_nameless(extents[i].name) && actual.container == Container::Tensor;
      if (is_own_name) claimed = named_.try_emplace(extents[i].name, actual.shape[i]).first->second;
      const auto sizes = sizes_where_different(claimed, actual.shape[i]);
      if (sizes && (always_runs || sizes->empty()))
        return add_fault(is_own_name ? text("; elsewhere {} is {}", quote(extents[i].name), claimed) : "", *sizes);
    }
  }

  Inference& inference_;
  const Inferred& inferred_;
  const Model& model_;
  Symbols& symbols_;
  std::span<const Clause> constraints_;
  std::vector<Fault>& faults_;
  HashMap<Dim, std::optional<Sizes>> witnesses_;
  HashMap<std::string_view, Dim> named_;
  std::map<std::string, Clause> ties_;  // By the symbol that each defines.
};

}  // namespace

void check_stored_shapes(Inference& inference, Symbols& symbols, std::span<const Clause> constraints,
                         std::vector<Fault>& faults) {
  StoredShapes(inference, symbols, constraints, faults).check();
}

}  // namespace slicewise
