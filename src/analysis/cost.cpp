#include "analysis/cost.h"

#include "analysis/largest.h"
#include "ops/cost.h"

namespace slicewise {
namespace {

const Literal* weights_of(const Model& model, ValueId id) {
  const Node* node = model[id].producer;
  return node != nullptr && node->is("Constant") && !node->attributes.empty() ? node->attributes[0].literal
                                                                              : model[id].initializer;
}

bool is_weight(const Model& model, ValueId id) {
  return model[id].initializer != nullptr || (model[id].producer != nullptr && model[id].producer->is("Constant"));
}

// "/model/layers.3/mlp/MatMul" is in "model/layers.3/mlp".
std::string_view module_of(const Node& node) {
  const std::size_t slash = node.name.rfind('/');
  const std::string_view path = slash == std::string_view::npos ? "" : node.name.substr(0, slash);
  return path.starts_with('/') ? path.substr(1) : path;
}

// "model/layers.*/mlp"
std::string without_numbers(std::string_view path) {
  std::string folded;
  for (const char c : path) {
    const bool is_index = c >= '0' && c <= '9' && !folded.empty() &&
                          std::string_view("./_*").find(folded.back()) != std::string_view::npos;
    if (!is_index || folded.back() != '*') folded += is_index ? '*' : c;
  }
  return folded;
}

class CostCounter {
 public:
  explicit CostCounter(Inference& inference) : inference_(inference), model_(inference.result().model) {}

  CostReport run() && {
    count_graph(*model_.main, 1);
    report_.activation_bytes = peak_of(*model_.main);
    for (auto& [name, share] : by_module_) share.count = repeats_[name].size();
    for (const auto& [shares, list] :
         {std::pair(&by_operator_, &report_.by_operator), {&by_module_, &report_.by_module}}) {
      for (auto& [name, share] : *shares) list->emplace_back(std::move(share)).name = name;
    }
    return std::move(report_);
  }

 private:
  void leave_out(const Node& node, std::string_view why) {
    if (left_out_.insert(&node).second) report_.uncounted.push_back(text("{}: {}", model_.describe(node), why));
  }

  // The least bound on a value-dependent size that its node's operands give.
  Dim bound_of(const Atom& symbol) {
    // It counts elements of a tensor, or is a dim of one that a node makes from others.
    SmallVector<ValueId> sources{inference_.result().unbacked(symbol)->quantity.value};
    if (const Node* node = model_[sources[0]].producer) sources.append(node->inputs);
    Dim bound = range(symbol).high < kMaxSize ? Dim(range(symbol).high) : Dim::unknown();
    for (const ValueId id : sources) {
      Dims candidates(inference_.result()[id].shape);
      candidates.push_back(product(candidates));
      for (const Dim candidate : candidates) {
        const bool is_older =
            std::ranges::all_of(symbols_of(candidate), [&](const Atom* other) { return other->id < symbol.id; });
        if (is_older && proves(at_most(symbol.self, candidate)) && !proves(at_least(candidate, bound)))
          bound = candidate;
      }
    }
    return bounded(bound);
  }

  // In the input symbols alone. Unknown if no bound is proven.
  Dim bounded(Dim count) {
    if (!traits_of(count).unbacked) return count;
    if (const auto known = bounds_.find(count); known != bounds_.end()) return known->second;
    report_.is_upper_bound = true;
    Dim bound = count;
    for (const Atom* symbol : symbols_of(count)) {
      if (inference_.result().unbacked(*symbol) == nullptr) continue;
      const Dim largest_size = bound_of(*symbol);
      const Dim raised = transform(
          bound, [&](const Atom& atom) { return &atom == symbol ? std::optional(largest_size) : std::nullopt; });
      const auto grows = [&](const Term& term) {
        return !mentions(term.atom->self, *symbol) || (term.coefficient > 0 && !term.atom->traits.piecewise);
      };
      bound = std::ranges::all_of(terms_of(bound), grows) || proves(at_most(bound, raised)) ? raised : Dim::unknown();
    }
    return bounds_[count] = bound;
  }

  Dim bytes_of(ValueId id, const Node* node) {
    const Tensor tensor = inference_.knowledge().current(id);
    const bool is_plain = tensor.ranked && tensor.container == Container::Tensor && bits_of(tensor.dtype) > 0;
    const Dim bytes = is_plain ? bounded(ceil_div(product(tensor.shape) * bits_of(tensor.dtype), 8)) : Dim::unknown();
    if (!bytes.is_unknown()) return bytes;
    if (node != nullptr) {
      leave_out(*node, "the size of its result is not known");
    } else {
      push_unique(report_.uncounted, text("{}: its size is not known", quote(model_[id].name)));
    }
    return 0;
  }

  Dim bytes_of(ValueId id) {
    if (id == kAbsent) return 0;
    if (const auto known = bytes_.find(id); known != bytes_.end()) return known->second;
    const Literal* weights = weights_of(model_, id);
    const Dim bytes = weights != nullptr ? Dim(weights->byte_size()) : bytes_of(id, model_[id].producer);
    return bytes_[id] = bytes;
  }

  Dim trips_of(const Node& node, const Graph& graph) {
    Op op = inference_.view(node, graph);
    const std::size_t carried = node.is("Loop")
                                    ? node.inputs.size() - 2
                                    : node.inputs.size() - static_cast<std::size_t>(op.integer("num_scan_inputs", 0));
    if (node.is("Scan") && carried < node.inputs.size() && op.input(carried).ranked && !op.shape(carried).empty()) {
      const auto axes = op.integers("scan_input_axes");
      return op.shape(carried)[op.axis(axes.empty() ? 0 : axes[0], op.shape(carried).size())];
    }
    if (!node.is("Loop")) return Dim::unknown();
    const Shape stacked = inference_.knowledge().current(node.output(carried)).shape;
    if (!stacked.empty() && !bounded(stacked[0]).is_unknown()) return stacked[0];
    report_.is_upper_bound |= op.has(1);
    const bool has_limit =
        op.has(0) && op.input(0).has_integers() && op.input(0).values[0].constant().value_or(0) < kMaxSize;
    return has_limit ? max(op.input(0).values[0], 0) : Dim::unknown();
  }

  void count_inner_graphs(const Node& node, const Graph& graph, Dim times) {
    if (node.callee != nullptr) return count_graph(*node.callee, times);
    const Dim trips = node.is("If") ? 1 : bounded(trips_of(node, graph));
    if (trips.is_unknown()) leave_out(node, "it is not known how often its body runs, so that counts once");
    const auto [flops, moved] = std::pair(report_.flops, report_.bytes_moved);
    std::vector<Dim> each_flops;
    std::vector<Dim> each_moved;
    for_each_subgraph(node, [&](const Graph& inner) {
      if (!inference_.result().reached(inner)) return;
      report_.flops = report_.bytes_moved = 0;
      count_graph(inner, trips.is_unknown() ? times : times * trips);
      each_flops.push_back(report_.flops);
      each_moved.push_back(report_.bytes_moved);
    });
    report_.is_upper_bound |= each_flops.size() > 1;
    report_.flops = flops + largest(each_flops);
    report_.bytes_moved = moved + largest(each_moved);
  }

  // Each weight counts where it is first read.
  std::int64_t count_parameters(const Node& node) {
    std::int64_t bytes = 0;
    for (const ValueId id : node.inputs) {
      const Literal* weights = weights_of(model_, id);
      if (weights == nullptr || !counted_weights_.insert(weights).second) continue;
      report_.parameters += weights->count();
      bytes += static_cast<std::int64_t>(weights->byte_size());
    }
    report_.parameter_bytes += bytes;
    return bytes;
  }

  void count_graph(const Graph& graph, Dim times) {
    for (const Node* node : graph.nodes) {
      if (node->is("Constant")) continue;
      CostReport::Share own{.count = 1, .parameter_bytes = count_parameters(*node)};
      if (node->has_subgraphs || node->callee != nullptr) {
        count_inner_graphs(*node, graph, times);
      } else {
        Op op = inference_.view(*node, graph);
        const Dim products = bounded(multiply_adds(op).value_or(Dim::unknown()));
        if (products.is_unknown()) leave_out(*node, "its products are not known");
        own.flops = products.is_unknown() ? 0 : 2 * products * times;
        own.bytes_moved = bytes_moved_by(*node) * times;
      }
      report_.flops = report_.flops + own.flops;
      report_.bytes_moved = report_.bytes_moved + own.bytes_moved;
      const std::string_view module = module_of(*node);
      const std::string folded = without_numbers(module);
      repeats_[folded].insert(module);
      for (CostReport::Share* share : {&by_operator_[node->operator_name()], &by_module_[folded]}) {
        share->count += 1;
        share->flops = share->flops + own.flops;
        share->bytes_moved = share->bytes_moved + own.bytes_moved;
        share->parameter_bytes += own.parameter_bytes;
      }
    }
  }

  Dim bytes_moved_by(const Node& node) {
    Dim written = 0;
    for (const ValueId id : node.outputs) written = written + bytes_of(id);
    if (node.is("Shape") || node.is("Size")) return written;
    // These read only what they give.
    if (node.op_type.starts_with("Gather") || node.is("Slice")) return 2 * written;
    for (const ValueId id : node.inputs) written = written + bytes_of(id);
    return written;
  }

  // A tensor lives from the node that makes it to the last that reads it. Inputs and outputs live throughout.
  Dim peak_of(const Graph& graph) {
    HashSet<ValueId> lasting;
    Dim base = 0;
    for (const auto* ports : {&graph.inputs, &graph.outputs}) {
      for (const auto [id, declared] : *ports) {
        if (model_[id].graph == &graph && !is_weight(model_, id) && lasting.insert(id).second)
          base = base + bytes_of(id);
      }
    }
    HashMap<ValueId, const Node*> last_use;
    for (const Node* node : graph.nodes) {
      for_each_use(*node, [&](ValueId id) {
        if (const auto own = last_use.find(id); own != last_use.end()) own->second = node;
      });
      for (const ValueId id : node->outputs) {
        if (id != kAbsent && !node->is("Constant") && !lasting.contains(id)) last_use[id] = node;
      }
    }
    HashMap<const Node*, Dim> freed;
    for (const auto& [id, node] : last_use) freed[node] = freed[node] + bytes_of(id);
    std::vector<Dim> levels;
    HashMap<Dim, const Node*> first_at;
    Dim live = 0;
    for (const Node* node : graph.nodes) {
      for (const ValueId id : node->outputs) live = live + (last_use.contains(id) ? bytes_of(id) : 0);
      const Dim level = live + peak_inside(*node);
      if (first_at.try_emplace(level, node).second) levels.push_back(level);
      if (const auto found = freed.find(node); found != freed.end()) live = live - found->second;
    }
    const Dim peak = largest(levels);
    if (&graph == model_.main && (base + peak).is_constant() && first_at.contains(peak))
      list_alive(lasting, last_use, *first_at[peak]);
    return base + peak;
  }

  Dim peak_inside(const Node& node) {
    if (node.callee != nullptr) return peak_of(*node.callee);
    std::vector<Dim> peaks;
    for_each_subgraph(node, [&](const Graph& inner) {
      if (inference_.result().reached(inner)) peaks.push_back(peak_of(inner));
    });
    return largest(peaks);
  }

  void list_alive(HashSet<ValueId> alive, const HashMap<ValueId, const Node*>& last_use, const Node& at) {
    HashSet<const Node*> passed;
    for (const Node* node : model_.main->nodes) {
      for (const ValueId id : node->outputs) {
        if (last_use.contains(id)) alive.insert(id);
      }
      if (node == &at) break;
      passed.insert(node);
    }
    for (const ValueId id : alive) {
      if (!last_use.contains(id) || !passed.contains(last_use.at(id)))
        report_.alive_at_peak.push_back({std::string(model_[id].name), bytes_of(id).offset()});
    }
    std::ranges::sort(report_.alive_at_peak, {}, [](const CostReport::Tensor& each) {
      return std::pair(-each.bytes, std::string_view(each.name));
    });
  }

  Inference& inference_;
  const Model& model_;
  CostReport report_;
  HashMap<ValueId, Dim> bytes_;
  HashMap<Dim, Dim> bounds_;
  HashSet<const Node*> left_out_;
  HashSet<const Literal*> counted_weights_;
  std::map<std::string, CostReport::Share> by_operator_;
  std::map<std::string, CostReport::Share> by_module_;
  HashMap<std::string, HashSet<std::string_view>> repeats_;
};

}  // namespace

CostReport find_cost(Inference& inference) { return CostCounter(inference).run(); }

}  // namespace slicewise
