#include "report/slice.h"

#include "report/report.h"
#include "slice/dialects/dialect.h"
#include "slice/dims_text.h"

namespace slicewise::report {
namespace {

constexpr std::int64_t kWidestDrawn = 32;
constexpr std::size_t kMostDrawn = 400;
constexpr std::size_t kMostDescribed = 10'000;

std::vector<Slice> read_slices(const SliceQuery& query, const std::vector<Dim>& shape, Symbols& symbols) {
  const dialects::Dialect& dialect = dialects::find_dialect(query.from);
  if (dialect.name == "numpy") return {Slice::parse(query.slice, symbols)};
  if (dialect.name == "relay" && trim(query.slice).starts_with('%'))
    return {dialects::from_relay_text(query.slice, symbols)};
  std::vector<Argument> arguments = parse_arguments(query.slice, symbols);
  if (dialect.parameters.starts_with("shape[]")) arguments.insert(arguments.begin(), {"shape", shape});
  return Slice::pieces_from(dialect.name, std::move(arguments));
}

// The input, with each picked element numbered in the order of the output.
std::string draw(const Selection& selection) {
  const Shape shape = selection.input_shape;
  const auto count = small_volume(shape, kMostDrawn);
  const auto is_fixed = [](const Window& w) {
    return w.start.is_constant() && w.step.is_constant() && w.count.is_constant();
  };
  if (count.value_or(0) == 0 || shape.empty() || shape.back().offset() > kWidestDrawn ||
      !std::ranges::all_of(selection.windows, is_fixed))
    return {};
  const auto places = std::views::iota(std::size_t{0}, *count);
  std::vector<Dim> numbered;
  std::ranges::copy(places, std::back_inserter(numbered));
  const std::vector<Dim> picked = selection.pick(numbered);
  std::vector<std::string> cells(*count, ".");
  for (std::size_t i = 0; i < picked.size(); ++i)
    cells[static_cast<std::size_t>(picked[i].offset())] = std::to_string(i);
  const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
  const auto row = static_cast<std::size_t>(shape.back().offset());
  const std::size_t plane =
      shape.size() > 2 ? row * static_cast<std::size_t>(shape[shape.size() - 2].offset()) : *count;
  std::string out = "Picks\n";
  for (const std::size_t i : places) {
    out += text("{}{} {:>{}}{}", i > 0 && i % plane == 0 ? "\n" : "", i % row == 0 ? " " : "", cells[i], width,
                (i + 1) % row == 0 ? "\n" : "");
  }
  return out;
}

std::string describe(const SliceQuery& query, const SliceAnswer& answer) {
  const Selection& selection = answer.selection;
  Rows windows;
  for (const auto [start, step, count] : selection.windows) {
    windows.emplace_back(text("axis {}", windows.size()),
                         text("start {}, step {}, count {}", shorten(start), step, count));
  }
  Rows conditions;
  for (const Condition& condition : selection.conditions) conditions.emplace_back(to_string(condition), "");
  std::string out =
      text("Slice  [{}]\nShape  {} -> {}\n", answer.key, Dims(selection.input_shape), Dims(selection.shape())) +
      section("Windows", windows, kMaxRank) + section("Requires", conditions, kMaxRank);
  for (std::size_t i = 0; i < query.to.size(); ++i) {
    const std::string_view name = dialects::find_dialect(query.to[i]).name;
    const auto& operations = answer.translations[i];
    const std::string lines = name == "relay" ? dialects::to_relay_text(operations)
                                              : join(operations, "\n", [](const Operation& o) { return to_string(o); });
    out += text("In {}\n  {}\n", name,
                operations.empty() ? "nothing: it is the identity" : join(split_outside_brackets(lines, '\n'), "\n  "));
  }
  return out + draw(selection);
}

}  // namespace

std::vector<SliceAnswer> answer(const SliceQuery& query, Symbols& symbols) {
  symbols.context().steps_left = kStepsPerModel / 4;
  std::vector<Dim> shape;
  const std::string typed = plain_signs(query.shape);
  for (const std::string_view dim : split_dims(typed)) {
    shape.push_back(dim == "?" || dim == "None" || dim == "-1" ? symbols.size(text("dim_{}", shape.size()))
                                                               : symbols.parse(dim));
  }
  for (const std::string& assumption : query.assume) assume_for(symbols, assumption, shape, {});
  std::vector<SliceAnswer> answers;
  const std::vector<Slice> slices = read_slices(query, shape, symbols);
  if (slices.size() > kMostDescribed)
    fail("it has {} outputs, and at most {} can be described", slices.size(), kMostDescribed);
  for (const Slice& slice : slices) {
    SliceAnswer& next = answers.emplace_back(SliceAnswer{slice.on(shape)});
    next.key = to_string(next.selection.to_slice());
    for (const std::string& dialect : query.to) next.translations.push_back(next.selection.to(dialect));
  }
  return answers;
}

std::string to_text(const SliceQuery& query, std::span<const SliceAnswer> answers) {
  std::size_t index = 0;
  return join(answers, "\n", [&](const SliceAnswer& each) {
    return (answers.size() > 1 ? text("Output {}\n", index++) : "") + describe(query, each);
  });
}

}  // namespace slicewise::report
