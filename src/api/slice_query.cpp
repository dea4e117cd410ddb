#include "slicewise/slice_query.h"

#include "dim/algebra/context.h"
#include "slice/dialects/dialect.h"
#include "slice/dims_text.h"
#include "support/text.h"

namespace slicewise {
namespace {

// One slice needs far fewer proofs than a model.
constexpr std::int64_t kStepsPerQuery = kStepsPerModel / 4;
// A split can have billions of outputs, whose answers would not fit in memory.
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

}  // namespace

std::vector<SliceAnswer> answer(const SliceQuery& query, Symbols& symbols) {
  symbols.context().steps_left = kStepsPerQuery;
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
    for (const std::string& asked : query.to) {
      std::vector<Operation> operations = next.selection.to(asked);
      next.translations.push_back({asked, std::string(dialects::find_dialect(asked).name), std::move(operations)});
    }
  }
  return answers;
}

std::string to_string(const SliceAnswer::Translation& translation) {
  if (translation.dialect == "relay") return dialects::to_relay_text(translation.operations);
  return join(translation.operations, "\n", [](const Operation& operation) { return to_string(operation); });
}

std::vector<std::string_view> dialect_names() {
  std::vector<std::string_view> names;
  for (const dialects::Dialect& dialect : dialects::all_dialects()) names.push_back(dialect.name);
  return names;
}

}  // namespace slicewise
