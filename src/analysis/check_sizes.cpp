// Whether the model runs at the given sizes, and throughout a profile.
#include "analysis/causes.h"
#include "analysis/checker.h"
#include "analysis/facts.h"
#include "dim/text/print.h"

namespace slicewise {
namespace {

// Such an unknown shape depends on the sizes, so a node that reads it may fail at some of them unseen.
constexpr std::array kReasonsThatHideRequirements{Reason::NoDeclaredShape, Reason::MissingData,   Reason::RankVaries,
                                                  Reason::ChangesInLoop,   Reason::FloatRounding, Reason::TooComplex};

}  // namespace

// The model's own input symbols that these options fix.
Sizes Checker::sizes_of(const Options& options, const std::function<void(const std::string&)>& on_conflict) {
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
      if (stored[i].is_constant()) {
        if (stored[i] != stated[i]) conflict("");
        continue;
      }
      const auto entry = sizes.try_emplace(to_string(stored[i]), stated[i].offset()).first;
      if (entry->second != stated[i].offset()) conflict(text(": {} is {} elsewhere", stored[i], entry->second));
    }
  }
  return sizes;
}

// Open symbols that must be 0 at these sizes, but only because an empty tensor excuses another requirement.
std::vector<std::string> Checker::excuses(std::span<const Requirement> left) const {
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

void Checker::try_sizes(const Options& options, const std::string& kind, std::string_view where) {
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
    // Inferred only to see whether it throws.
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

void Checker::check_profile(const Profile& profile) {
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

void Checker::check_inside(const Box& box) {
  if (!general_) {
    note_undecided("only the profile's own shapes were tried, since the model cannot be inferred as it is stored");
    return;
  }
  add_undecided(general());
  for (const auto& [cause, count] : tally(general()).causes) {
    if (contains(kReasonsThatHideRequirements, cause.reason))
      note_undecided(text("inside the profile, a shape is unknown: {}", unknown_of(general(), cause).description));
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

std::string Checker::why_open(const Clause& clause, const Box& box) const {
  for (const Atom* symbol : symbols_of(clause)) {
    const std::string& name = symbols_.context().info(*symbol).name;
    if (!box.usual.contains(name)) return text("and the profile does not give {}", name);
  }
  return "which is too hard to decide; try a narrower profile";
}

}  // namespace slicewise
