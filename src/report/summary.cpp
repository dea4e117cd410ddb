// The few lines that `infer` prints.
#include "dim/text/print.h"
#include "analysis/causes.h"
#include "report/hints.h"
#include "report/report.h"

namespace slicewise::report {
namespace {

constexpr std::size_t kWidestAligned = 44;
constexpr std::size_t kLongestShown = 160;
constexpr std::size_t kMostCauses = 5;
constexpr std::size_t kMostRequirements = 16;

std::string cut(std::string line) {
  if (line.size() <= kLongestShown) return line;
  line.resize(kLongestShown);
  return printable(line) + "...";
}

Rows port_rows(const Inferred& inferred, std::span<const Port> ports) {
  constexpr std::size_t kMostShown = 8;
  Rows rows;
  for (const Port& port : ports) {
    const Value& value = inferred.model[port.value];
    if (value.is_input && value.initializer != nullptr) continue;
    rows.emplace_back();
    if (rows.size() <= kMostShown) rows.back() = {printable(value.name), to_string(tensor_of(inferred, port.value))};
  }
  return rows;
}

// Dims that are only assumed not to be empty share lines.
Rows assumption_rows(const Inferred& inferred) {
  constexpr std::string_view kNonEmpty = " >= 1";
  constexpr std::size_t kWidestList = 100;
  std::vector<std::string> lists;
  Rows others;
  for (const std::string& assumption : inferred.interface.assumptions()) {
    const std::string name = assumption.substr(0, assumption.find(' '));
    if (!is_identifier(name) || std::string_view(assumption).substr(name.size()) != kNonEmpty) {
      others.emplace_back(printable(assumption), "");
    } else if (lists.empty() || lists.back().size() + name.size() > kWidestList) {
      lists.push_back(name);
    } else {
      lists.back() += ", " + name;
    }
  }
  Rows rows;
  for (const std::string& list : lists) rows.emplace_back(text("{}{}", list, kNonEmpty), "");
  rows.insert(rows.end(), others.begin(), others.end());
  return rows;
}

Rows undecided_rows(const Inferred& inferred) {
  Rows rows;
  for (const std::uint32_t id : inferred.findings.undecided)
    rows.emplace_back(inferred.model.describe(inferred.model.node(id)), "");
  return rows;
}

Rows declared_rank_rows(const Inferred& inferred) {
  Rows rows;
  for (const ValueId id : inferred.declared_ranks()) rows.emplace_back(printable(inferred.model[id].name), "");
  return rows;
}

}  // namespace

std::string section(std::string_view heading, Rows rows, std::size_t most) {
  if (rows.empty()) return {};
  const std::size_t hidden = rows.size() > most ? rows.size() - most : 0;
  rows.resize(rows.size() - hidden);
  std::size_t width = 0;
  for (const auto& [left, right] : rows) width = std::max(width, left.size() <= kWidestAligned ? left.size() : 0);
  std::string out = text("{}\n", heading);
  for (const auto& [left, right] : rows)
    out += right.empty() ? text("  {}\n", cut(left)) : text("  {:<{}}  {}\n", cut(left), width, right);
  return hidden == 0 ? out : out + text("  ... and {} more\n", hidden);
}

Rows rows_of(std::span<const Requirement> requirements) {
  Rows rows;
  for (const auto& [condition, node] : requirements) rows.emplace_back(condition, node);
  return rows;
}

std::string summary(const Inferred& inferred) {
  const Graph& graph = *inferred.model.main;
  Tally counts = tally(inferred);
  std::ranges::stable_sort(counts.causes, std::greater(), &std::pair<Cause, std::size_t>::second);
  const std::vector<Requirement> requirements = requirements_of(inferred);
  Rows causes;
  for (const auto& [cause, count] : counts.causes) {
    causes.emplace_back(counted(count, "tensor"), causes.size() < kMostCauses ? describe(inferred, cause) : "");
  }
  std::string out =
      section("Inputs", port_rows(inferred, graph.inputs)) + section("Outputs", port_rows(inferred, graph.outputs)) +
      section("Aliases", aliases_of(inferred)) + section("Assumes", assumption_rows(inferred)) +
      section("Requires", rows_of(requirements), kMostRequirements) +
      section("Exact while", rows_of(exact_ranges_of(inferred)), 4) + section("Not exact", causes, kMostCauses);
  out += section("Undecided: the proof budget ran out, so these nodes may require more", undecided_rows(inferred));
  out += section("Rank not proven: these outputs keep the author's, with open dims", declared_rank_rows(inferred));
  if (!inferred.findings.trusted.empty()) {
    out +=
        text("Stored shapes were trusted for {} of unknown operators.\n", counted(inferred.findings.trusted.size(), "output"));
  }
  for (const std::string& hint : hints_for(inferred, requirements)) out += text("Hint: {}\n", hint);
  return out + text("{} of {} exact\n", counts.exact, counted(counts.tensors, "tensor"));
}

}  // namespace slicewise::report
