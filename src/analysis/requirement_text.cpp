#include "analysis/requirement_text.h"

#include "dim/prove/periodic.h"
#include "dim/text/format.h"
#include "dim/text/print.h"

namespace slicewise {
namespace {

using Group = std::vector<const Demand*>;
// Sorted, and with a gap between any two.
using Intervals = std::vector<Interval>;

// The sum that a condition bounds, with its first coefficient positive.
Dim subject_of(const Condition& condition) {
  const Dim sum = without_offset(condition.value);
  return terms_of(sum)[0].coefficient > 0 ? sum : -sum;
}

// The one sum that every condition of the clause compares with a number.
std::optional<Dim> bounded_sum(const Clause& clause) {
  const auto is_bound = [&](const Condition& condition) {
    const Dim value = condition.value;
    return !terms_of(value).empty() && condition.relation != Relation::NonZero && !tests_remainder(condition) &&
           kSignedSizes.contains(value.offset()) && subject_of(condition) == subject_of(clause[0]);
  };
  return std::ranges::all_of(clause, is_bound) ? std::optional(subject_of(clause[0])) : std::nullopt;
}

// The values of the subject at which the condition holds.
Interval allowed_by(const Condition& condition) {
  const bool is_lower_bound = terms_of(condition.value)[0].coefficient > 0;
  const std::int64_t bound = is_lower_bound ? -condition.value.offset() : condition.value.offset();
  if (condition.relation == Relation::Zero) return {bound, bound};
  return is_lower_bound ? Interval{bound, kInt64Max} : Interval{kInt64Min, bound};
}

Intervals restrict_to(const Intervals& allowed, const Clause& clause) {
  Intervals parts;
  for (const Interval interval : allowed) {
    for (const Condition& condition : clause) parts.push_back(intersect(interval, allowed_by(condition)));
  }
  std::ranges::sort(parts, {}, &Interval::low);
  Intervals joined;
  for (const Interval part : parts) {
    if (part.low > part.high) continue;
    if (!joined.empty() && part.low <= Wide{joined.back().high} + 1) {
      joined.back() = hull(joined.back(), part);
    } else {
      joined.push_back(part);
    }
  }
  return joined;
}

// 1 <= n <= 2 or n >= 8
std::optional<std::string> merge_bounds(const Group& group) {
  const Dim subject = subject_of(group[0]->clause[0]);
  const Interval possible = range(subject);
  Intervals allowed{possible};
  for (const Demand* demand : group) allowed = restrict_to(allowed, demand->clause);
  // A select binds more loosely than a comparison.
  if (allowed.empty() || traits_of(subject).piecewise) return std::nullopt;
  return join(allowed, " or ", [&](Interval part) {
    if (part.is_point()) return text("{} == {}", subject, part.low);
    if (part.high == possible.high) return text("{} >= {}", subject, part.low);
    if (part.low == possible.low) return text("{} <= {}", subject, part.high);
    return text("{} <= {} <= {}", part.low, subject, part.high);
  });
}

// A clause with one test of a remainder, and the conditions that excuse a size from it.
struct RemainderTest {
  Condition test;
  Clause excuses;
};

std::optional<RemainderTest> remainder_test(const Clause& clause) {
  if (std::ranges::count_if(clause, tests_remainder) != 1) return std::nullopt;
  RemainderTest split;
  for (const Condition& condition : clause) {
    if (tests_remainder(condition)) {
      split.test = condition;
    } else if (is_defined(condition.value)) {
      split.excuses.push_back(condition);
    } else {
      return std::nullopt;  // The order of such a clause keeps it from dividing by 0.
    }
  }
  return split;
}

// n % 2 == 0 and n % 4 <= 1 make n % 4 == 0.
std::optional<std::string> merge_remainders(const Group& group) {
  Clause tests;
  for (const Demand* demand : group) tests.push_back(remainder_test(demand->clause).value().test);
  const auto run = remainders_where(tests);
  if (!run) return std::nullopt;
  Clause merged{run->condition()};
  merged.append(remainder_test(group[0]->clause).value().excuses);
  return to_string(merged);
}

// Equal for the clauses that may share a line, and empty for one that shares none.
Clause topic_of(const Clause& clause) {
  if (const auto sum = bounded_sum(clause)) return {{*sum}};
  const auto split = remainder_test(clause);
  if (!split) return {};
  Clause topic = split->excuses;
  std::sort(topic.begin(), topic.end(),
            [](const Condition& a, const Condition& b) { return to_string(a) < to_string(b); });
  topic.push_back({symbols_of(split->test.value)[0]->self, Relation::Zero});
  return topic;
}

std::vector<Group> group_by_topic(std::span<const Demand> demands) {
  std::vector<Group> groups;
  HashMap<Clause, std::size_t, ClauseHash> places;
  for (const Demand& demand : demands) {
    const Clause topic = topic_of(demand.clause);
    const std::size_t place = topic.empty() ? groups.size() : places.try_emplace(topic, groups.size()).first->second;
    if (place == groups.size()) groups.emplace_back();
    groups[place].push_back(&demand);
  }
  return groups;
}

std::optional<std::string> merge(const Group& group) {
  if (group.size() == 1) return std::nullopt;
  return bounded_sum(group[0]->clause) ? merge_bounds(group) : merge_remainders(group);
}

}  // namespace

std::vector<Requirement> write_requirements(const Model& model, std::span<const Demand> demands) {
  const auto describe = [&](const Node* node) { return model.describe(*node); };
  std::vector<Requirement> lines;
  for (const Group& group : group_by_topic(demands)) {
    if (const auto merged = merge(group)) {
      std::vector<const Node*> nodes;
      for (const Demand* demand : group) push_unique(nodes, demand->node);
      lines.push_back({*merged, join(nodes, ", ", describe)});
    } else {
      for (const Demand* demand : group) lines.push_back({to_string(demand->clause), describe(demand->node)});
    }
  }
  return lines;
}

}  // namespace slicewise
