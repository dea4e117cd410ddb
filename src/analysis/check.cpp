#include "analysis/check.h"

#include "analysis/causes.h"
#include "analysis/checker.h"
#include "analysis/requirement_text.h"
#include "analysis/stored_shapes.h"
#include "analysis/validate.h"
#include "ops/operators.h"

namespace slicewise {

Checker::Checker(Model& model, const Options& options) : model_(model), given_(options), as_stored_(options) {
  as_stored_.input_shapes.clear();
  as_stored_.set.clear();
}

CheckReport Checker::run(const Profile& profile, std::span<const std::string> independent) {
  try {
    check_sizes(profile);
    const bool can_run = !contains(report_.faults | std::views::transform(&Fault::kind), "cannot-run");
    if (can_run && !independent.empty()) check_independence(independent);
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

void Checker::check_sizes(const Profile& profile) {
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
  if (!profile.min_shapes.empty() || !profile.opt_shapes.empty() || !profile.max_shapes.empty()) check_profile(profile);
}

void Checker::add_invalid(const Inferred* inferred) {
  is_validated_ = true;
  for (const std::string& message : validate(model_, inferred)) report_.faults.push_back({"invalid", message});
}

void Checker::study_general() {
  demands_ = find_requirements(general(), symbols_);
  report_.requirements = write_requirements(model_, demands_);
  clauses_ = find_constraints(general(), demands_, symbols_);
  check_stored_shapes(*general_, symbols_, clauses_, report_.faults);
  warn_of_pinned_dims();
}

void Checker::add_hazards(const Inferred& inferred) {
  for (const auto& [node, description] : inferred.findings.hazards) {
    const std::string message = text("{}: {}", model_.describe(model_.node(node)), description);
    if (std::ranges::count(report_.faults, message, &Fault::message) == 0)
      report_.faults.push_back({"hazard", message});
  }
}

// Nodes that may fail unseen: no rule describes them, or theirs ran out of budget.
void Checker::add_undecided(const Inferred& inferred) {
  for (const std::uint32_t id : inferred.findings.undecided)
    note_undecided(text("{} is too complex to decide within the budget", model_.describe(model_.node(id))));
  add_unknown_operators(inferred, *model_.main);
}

void Checker::add_unknown_operators(const Inferred& inferred, const Graph& root) {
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
      const Unknown unknown = unknown_of(inferred, cause);
      note_undecided(text("{}; {}", unknown.description, unknown.advice));
    }
  });
}

void Checker::note_undecided(const std::string& message) {
  if (noted_.insert(message).second) report_.undecided.push_back(message);
}

CheckReport check(Model& model, const Options& options, const Profile& profile,
                  std::span<const std::string> independent) {
  return Checker(model, options).run(profile, independent);
}

}  // namespace slicewise
