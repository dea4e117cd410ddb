// What the transforms print.
#include <array>
#include <numeric>

#include "render/layout.h"
#include "slicewise/render.h"

namespace slicewise {

std::string to_text(const SimplifyReport& report) {
  using render::Rows;
  using render::section;
  const auto total = [](const SimplifyReport::Counts& counts) {
    return std::transform_reduce(counts.begin(), counts.end(), std::size_t{0}, std::plus(),
                                 [](const auto& entry) { return entry.second; });
  };
  std::map<std::string_view, std::array<std::size_t, 2>> by_operator;
  for (const auto& [name, count] : report.nodes_before) by_operator[name][0] = count;
  for (const auto& [name, count] : report.nodes_after) by_operator[name][1] = count;
  Rows changed;
  for (const auto& [name, counts] : by_operator) {
    if (counts[0] != counts[1]) changed.emplace_back(printable(name), text("{:5} -> {}", counts[0], counts[1]));
  }
  Rows applied;
  for (const auto& [name, count] : report.rewrites) applied.emplace_back(name, text("{:5}", count));
  Rows left;
  for (const auto& [node, why] : report.not_lowered) left.emplace_back(node, why);
  constexpr std::size_t kMostKeptShown = 20;
  Rows kept;
  for (const auto& [node, why] : report.kept_float32) kept.emplace_back(node, why);
  Rows verdicts;
  for (const auto& verdict : report.verdicts)
    verdicts.emplace_back(verdict.rewrite, verdict.applied ? "applied" : verdict.why);
  return section("Operators", changed, changed.size()) + section("Rewrites", applied, applied.size()) +
         section("Not lowered", left, left.size()) + section("Kept in float32", kept, kMostKeptShown) +
         section(text("Rewrites tried on {}", report.explained), verdicts, verdicts.size()) +
         (report.needs_non_empty
              ? "Hint: --non-empty allows more fusions; --may-be-empty DIM exempts a dim that can be 0\n"
              : "") +
         text("{} -> {}, not counting constants\n", total(report.nodes_before),
              counted(total(report.nodes_after), "node"));
}

std::string to_text(const TransformReport& report) {
  constexpr std::size_t kMostChangesShown = 40;
  render::Rows changes;
  for (const auto& [subject, what] : report.changes) changes.emplace_back(subject, what);
  return render::section("Changes", changes, kMostChangesShown) +
         text("{} -> {}, not counting constants\n", report.nodes_before, counted(report.nodes_after, "node"));
}

}  // namespace slicewise
