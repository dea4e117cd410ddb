#include "analysis/hints.h"

#include "dim/text/parse.h"
#include "dim/text/print.h"

namespace slicewise {
namespace {

// Enough to shorten a few formulas, and too little to be noticed.
constexpr std::int64_t kHintSteps = 100'000;
// A cache can have such a name in every layer; a few show the way.
constexpr std::size_t kMostFormulaNames = 4;

// Whether a requirement excuses an empty input, as "height % 8 == 0 or batch == 0" does.
bool excuses_empty(const Requirement& requirement) {
  const std::string_view condition = requirement.condition;
  constexpr std::string_view kOr = " or ";
  constexpr std::string_view kEmpty = " == 0";
  if (condition.find(kOr) == std::string_view::npos) return false;
  return std::ranges::any_of(std::views::split(condition, kOr), [&](const auto& part) {
    const std::string_view choice(part.begin(), part.end());
    return choice.ends_with(kEmpty) && is_identifier(choice.substr(0, choice.size() - kEmpty.size()));
  });
}

// Whether an output has a dim with fewer parts once no input dim is 0.
bool has_case_for_empty(const Inferred& inferred) {
  HashSet<Dim> piecewise;
  for (const Port& output : inferred.model.main->outputs) {
    for (const Dim dim : inferred[output.value].shape) {
      if (!dim.is_unknown() && traits_of(dim).piecewise && !traits_of(dim).unbacked) piecewise.insert(dim);
    }
  }
  if (piecewise.empty()) return false;
  Symbols non_empty;
  Context& context = non_empty.context();
  for (const SymbolInfo& symbol : inferred.context.symbols()) {
    if (!symbol.atom->traits.unbacked) context.symbol(symbol.name, {1, kMaxSize});
  }
  context.steps_left = kHintSteps;
  return std::ranges::any_of(piecewise, [&](Dim dim) {
    const Dim shorter = shorten(copy_into(context, dim));
    return !shorter.is_unknown() && traits_of(shorter).size < traits_of(dim).size;
  });
}

// The value of a dim's name if it is read as a formula over other input dims.
std::optional<Dim> as_formula(const Inferred& inferred, std::string_view name) {
  const auto is_input_dim = [&](std::string_view word) { return inferred.context.find_symbol(word).has_value(); };
  try {
    const auto words = names_in(name);
    if (words.empty() || !std::ranges::all_of(words, is_input_dim)) return std::nullopt;
    return parse_dim(name, [&](std::string_view word) { return inferred.context.find_symbol(word).value_or(0); });
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<Overview::FormulaName> find_formula_names(const Inferred& inferred) {
  std::vector<Overview::FormulaName> names;
  for (const Alias& alias : inferred.interface.aliases()) {
    if (names.size() == kMostFormulaNames) break;
    if (alias.declared_name.empty()) continue;
    const auto formula = as_formula(inferred, alias.declared_name);
    if (!formula || decide(equal(alias.symbol, *formula))) continue;
    names.push_back({std::string(alias.declared_name), alias.symbol, *formula});
  }
  return names;
}

bool is_shorter_if_non_empty(const Inferred& inferred, std::span<const Requirement> requirements) {
  if (inferred.options.non_empty || !inferred.options.may_be_empty.empty()) return false;
  return std::ranges::any_of(requirements, excuses_empty) || has_case_for_empty(inferred);
}

}  // namespace slicewise
