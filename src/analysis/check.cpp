#include "analysis/check.h"

#include "dim/text/print.h"
#include "analysis/causes.h"
#include "infer/inference.h"
#include "ops/operators.h"
#include "analysis/requirements.h"
#include "analysis/sizes.h"
#include "report/report.h"
#include "analysis/validate.h"

namespace slicewise {
namespace report {
namespace {

// The search for sizes at which a stored dim is false starts from each of these.
constexpr std::array<std::int64_t, 4> kTrialSizes{2, 37, 224, 1};
// Such an unknown shape depends on the sizes, so a node that reads it may fail at some of them unseen.
constexpr std::array kReasonsThatHideRequirements{Reason::NoDeclaredShape, Reason::MissingData,   Reason::RankVaries,
                                                  Reason::ChangesInLoop,   Reason::FloatRounding, Reason::TooComplex};

class Checker {
 public:
  Checker(Model& model, const Options& options) : model_(model), given_(options), as_stored_(options) {
    as_stored_.input_shapes.clear();
    as_stored_.set.clear();
  }

  CheckReport run(const Profile& profile) {
    try {
      check_sizes(profile);
    } catch (const ModelError& error) {
      // A rule met a malformed node. Its signature may say more, and of every such node.
      if (!is_validated_) add_invalid(nullptr);
      if (!contains(report_.faults | std::views::transform(&Fault::kind), "invalid"))
        report_.faults.push_back({"invalid", error.what()});
    }
    if (!is_validated_) add_invalid(nullptr);
    std::ranges::stable_partition(report_.faults, [](const Fault& fault) { return fault.kind == "invalid"; });
    return report_;
  }

 private:
  const Inferred& general() const { return general_->result(); }

  void check_sizes(const Profile& profile) {
    const bool has_sizes = !given_.input_shapes.empty() || !given_.set.empty();
    try {
      general_.emplace(model_, *model_.main, as_stored_);
      add_invalid(&general());
      study_general();
    } catch (const CannotRun& error) {
      if (!has_sizes) report_.faults.push_back({"cannot-run", error.what()});
    } catch (const InputError&) {
      // An assumption may use names that only the given shapes bring.
      if (!has_sizes) throw;
    }
    if (has_sizes) {
      report_.sizes = sizes_of(given_);
      try_sizes(given_, "cannot-run", "");
    } else if (general_) {
      add_hazards(general());
      add_undecided(general());
    }
    if (!profile.min_shapes.empty() || !profile.opt_shapes.empty() || !profile.max_shapes.empty())
      check_profile(profile);
  }

  void add_invalid(const Inferred* inferred) {
    is_validated_ = true;
    for (const std::string& message : validate(model_, inferred)) report_.faults.push_back({"invalid", message});
  }

  void study_general() {
    demands_ = find_requirements(general(), symbols_);
    clauses_ = find_constraints(general(), symbols_);
    report_.requirements = requirements_of(general());
    for (const Port& output : model_.main->outputs) note_ties(output.value);
    for_each_reached_graph(general(), *model_.main, [&](const Graph& graph) {
      for_each_value(model_, graph, [&](ValueId id) { check_stored(id); });
    });
  }

  void add_hazards(const Inferred& inferred) {
    for (const auto& [node, description] : inferred.findings.hazards) {
      const std::string message = text("{}: {}", model_.describe(model_.node(node)), description);
      if (std::ranges::count(report_.faults, message, &Fault::message) == 0)
        report_.faults.push_back({"hazard", message});
    }
  }

  // Nodes that may fail unseen: no rule describes them, or theirs ran out of budget.
  void add_undecided(const Inferred& inferred) {
    for (const std::uint32_t id : inferred.findings.undecided)
      note_undecided(text("{} is too complex to decide within the budget", model_.describe(model_.node(id))));
    add_unknown_operators(inferred, *model_.main);
  }

  void add_unknown_operators(const Inferred& inferred, const Graph& root) {
    for_each_reached_graph(inferred, root, [&](const Graph& graph) {
      for (const Node* node : graph.nodes) {
        if (node->callee != nullptr) {
          add_unknown_operators(inferred, *node->callee);
          continue;
        }
        if (inferred.has_custom_rule(*node)) continue;
        const Operator* entry = find_operator(node->domain, node->op_type);
        const std::int64_t opset = graph.opset(node->domain);
        const bool is_unknown = entry == nullptr || (opset != 0 && opset < entry->since);
        if (!is_unknown && opset <= newest_opset(node->domain)) continue;
        if (!unknown_operators_.insert(node->operator_name()).second) continue;
        const auto output = std::ranges::find_if(node->outputs, [](ValueId id) { return id != kAbsent; });
        const Cause cause{output != node->outputs.end() ? *output : kAbsent,
                          is_unknown ? Reason::UnknownOperator : Reason::NewerOpset};
        note_undecided(text("{}; {}", describe(inferred, cause), advise(inferred, cause)));
      }
    });
  }

  void note_undecided(const std::string& message) {
    if (noted_.insert(message).second) report_.undecided.push_back(message);
  }

  // The model's own input symbols that these options fix.
  Sizes sizes_of(const Options& options, const std::function<void(const std::string&)>& on_conflict = nullptr) {
    Sizes sizes;
    if (!general_) return sizes;
    const Inference inference(model_, *model_.main, options, Inference::kInputsOnly);
    const Inferred& fixed = inference.result();
    for (const Port& input : model_.main->inputs) {
      const Shape stored = general().interface.declared(input.value).shape;
      const Shape stated = fixed.interface.declared(input.value).shape;
      const auto conflict = [&](std::string_view why) {
        if (on_conflict)
          on_conflict(text("input {} is {} in the model, and cannot be {}{}", quote(model_[input.value].name), stored,
                           stated, why));
      };
      if (stored.size() != stated.size() && general().interface.declared(input.value).ranked) conflict("");
      for (std::size_t i = 0; stored.size() == stated.size() && i < stored.size(); ++i) {
        if (!stated[i].is_constant()) continue;
        const std::int64_t earlier = stored[i].is_constant()
                                         ? stored[i].offset()
                                         : sizes.try_emplace(to_string(stored[i]), stated[i].offset()).first->second;
        if (earlier != stated[i].offset())
          conflict(stored[i].is_constant() ? "" : text(": {} is {} elsewhere", stored[i], earlier));
      }
    }
    return sizes;
  }

  // Open symbols that must be 0 at these sizes, but only because an empty tensor excuses another requirement.
  std::vector<std::string> excuses(std::span<const Requirement> left) const {
    std::vector<std::string> names;
    for (const Demand& demand : demands_) {
      for (const Condition& condition : demand.clause) {
        const std::vector<std::string> symbols = symbol_names(condition.value);
        const std::string wording = to_string(condition);
        if (demand.clause.size() < 2 || symbols.size() != 1 || wording != symbols[0] + " == 0") continue;
        if (std::ranges::count(left, wording, &Requirement::condition) > 0) push_unique(names, symbols[0]);
      }
    }
    return names;
  }

  void try_sizes(const Options& options, const std::string& kind, std::string_view where) {
    std::vector<std::string> filled;
    try {
      const Inference inference(model_, *model_.main, options);
    const Inferred& fixed = inference.result();
      if (!is_validated_) add_invalid(&fixed);
      add_hazards(fixed);
      add_undecided(fixed);
      auto left = requirements_of(fixed);
      filled = excuses(left);
      Options not_empty = options;
      for (const std::string& name : filled) not_empty.assume.push_back(name + " >= 1");
      if (!filled.empty()) std::ignore = Inference(model_, *model_.main, not_empty);
      if (where.empty() && (!left.empty() || report_.sizes.empty())) report_.requirements = std::move(left);
    } catch (const CannotRun& error) {
      Sizes sizes = sizes_of(options);
      for (const std::string& name : filled) sizes.emplace(name, 1);
      std::vector<Sizes> nearest = nearest_sizes(clauses_, sizes);
      std::erase(nearest, sizes);
      std::erase_if(nearest, [&](const Sizes& near) {
        return std::ranges::any_of(filled, [&](const std::string& name) { return near.at(name) == 0; });
      });
      report_.faults.push_back({kind, text("{}{}", where, error.what()), sizes, nearest});
    }
  }

  void check_profile(const Profile& profile) {
    const std::size_t before = report_.faults.size();
    const auto add_fault = [&](const std::string& message) { report_.faults.push_back({"profile", message}); };
    if (profile.opt_shapes.empty() ? profile.min_shapes.empty() || profile.max_shapes.empty()
                                   : profile.min_shapes.empty() != profile.max_shapes.empty()) {
      fail("a profile needs both --min-shapes and --max-shapes, or --opt-shapes alone");
    }
    const auto& usual_shapes = profile.opt_shapes.empty() ? profile.min_shapes : profile.opt_shapes;
    std::vector<Sizes> ends;
    for (const auto& [shapes, name] :
         {std::pair(&profile.min_shapes, "min"), {&profile.opt_shapes, "opt"}, {&profile.max_shapes, "max"}}) {
      Options options = given_;
      options.input_shapes = shapes->empty() ? usual_shapes : *shapes;
      ends.push_back(sizes_of(options, shapes->empty() ? nullptr : std::function<void(const std::string&)>(add_fault)));
      if (!shapes->empty()) try_sizes(options, "profile", text("at the {} shapes, ", name));
    }
    for (const Sizes& end : ends) {
      for (const auto& [name, size] : end) {
        if (!std::ranges::all_of(ends, [&, &key = name](const Sizes& other) { return other.contains(key); }))
          fail("the profile gives {} in only some of its shapes", quote(name));
        if (ends[0][name] > ends[1][name] || ends[1][name] > ends[2][name]) {
          fail("the profile has {} at {}, {} and {}, which is not min <= opt <= max", quote(name), ends[0][name],
               ends[1][name], ends[2][name]);
        }
      }
    }
    if (report_.faults.size() > before && report_.faults.back().kind == "profile") return;
    if (profile.min_shapes != profile.max_shapes) check_inside({ends[0], ends[1], ends[2]});
  }

  void check_inside(const Box& box) {
    if (!general_) {
      note_undecided("only the profile's own shapes were tried, since the model cannot be inferred as it is stored");
      return;
    }
    add_undecided(general());
    for (const auto& [cause, count] : tally(general()).causes) {
      if (contains(kReasonsThatHideRequirements, cause.reason))
        note_undecided(text("inside the profile, a shape is unknown: {}", describe(general(), cause)));
    }
    std::vector<Clause> assumed;
    for (const auto& [clause, origin] : general().context.facts.learned()) {
      if (origin != kAssumed) continue;
      Clause& copy = assumed.emplace_back();
      for (const auto [value, relation] : clause) copy.push_back({copy_into(symbols_.context(), value), relation});
    }
    for (const auto& [clause, node] : demands_) {
      const auto [proven, sizes] = decide_in_box(symbols_.context(), clause, assumed, box);
      if (proven) continue;
      const std::string who = model_.describe(*node);
      if (sizes) {
        report_.faults.push_back({"profile", text("inside the profile, {} fails: it needs {}", who, to_string(clause)),
                                  *sizes, nearest_sizes(clauses_, *sizes)});
      } else {
        note_undecided(text("inside the profile, {} needs {}, {}", who, to_string(clause), why_open(clause, box)));
      }
    }
  }

  std::string why_open(const Clause& clause, const Box& box) const {
    for (const Atom* symbol : symbols_of(clause)) {
      const std::string& name = symbols_.context().info(*symbol).name;
      if (!box.usual.contains(name)) return text("and the profile does not give {}", name);
    }
    return "which is too hard to decide; try a narrower profile";
  }

  // A decoder's mask and its new cache share a name such as "past + 1" or "total". That says how the inputs' sizes
  // belong together, though no node enforces it, so the stored shapes are judged at sizes that keep the tie.
  void note_ties(ValueId output) {
    const Declaration* declared = model_[output].declared;
    const Tensor& actual = general()[output];
    if (declared == nullptr || !declared->type.shape || declared->type.shape->size() != actual.shape.size()) return;
    const Tensor stored = general_->from_stored_type(declared->type);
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
    std::vector<Clause> clauses = clauses_;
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
      return entry->second = found[0];
    }
    return std::nullopt;
  }

  void check_stored(ValueId id) {
    const Value& value = model_[id];
    const Tensor& actual = general()[id];
    if (value.declared == nullptr || value.is_input || general().findings.trusted.contains(id)) return;
    const ValueType& type = value.declared->type;
    const Tensor stored = general_->from_stored_type(type);
    const auto extents = type.shape.value_or(std::span<const Extent>());
    const auto add_fault = [&](const std::string& detail, const Sizes& sizes) {
      const auto show = [](const Extent& e) {
        return e.size >= 0 ? std::to_string(e.size) : (e.name.empty() ? "?" : printable(e.name));
      };
      report_.faults.push_back({"stored-shape",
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

  Model& model_;
  const Options& given_;
  Options as_stored_;
  std::optional<Inference> general_;
  Symbols symbols_;
  std::vector<Demand> demands_;
  std::vector<Clause> clauses_;
  HashMap<Dim, std::optional<Sizes>> witnesses_;
  HashMap<std::string_view, Dim> named_;
  std::map<std::string, Clause> ties_;  // By the symbol that each defines.
  bool is_validated_ = false;
  HashSet<std::string> unknown_operators_;
  HashSet<std::string> noted_;
  CheckReport report_;
};

}  // namespace

CheckReport check(Model& model, const Options& options, const Profile& profile) {
  return Checker(model, options).run(profile);
}

}  // namespace report

std::string CheckReport::summary() const {
  constexpr std::size_t kMostOfAKind = 10;
  std::string out = report::section("Requires", report::rows_of(requirements), requirements.size());
  std::map<std::string, std::size_t> shown;
  for (const auto& [kind, message, at, nearest] : faults) {
    if (++shown[kind] > kMostOfAKind) continue;
    out += text("Fault ({})\n  {}\n", kind, message);
    if (!at.empty()) out += text("  at       {}\n", to_string(at));
    for (const Sizes& near : nearest) out += text("  nearest  {}\n", to_string(near));
  }
  for (const auto& [kind, count] : shown)
    out += count > kMostOfAKind ? text("... and {} more of kind {}\n", count - kMostOfAKind, kind) : "";
  if (!undecided.empty()) out += "Undecided\n";
  for (const std::string& message : undecided | std::views::take(kMostOfAKind)) out += text("  {}\n", message);
  if (undecided.size() > kMostOfAKind) out += text("  ... and {} more\n", undecided.size() - kMostOfAKind);
  if (!faults.empty()) return out + counted(faults.size(), "fault") + "\n";
  if (!undecided.empty()) return out + text("{} undecided\n", undecided.size());
  return out + (sizes.empty() ? "No faults\n" : text("No faults at {}\n", to_string(sizes)));
}

}  // namespace slicewise
