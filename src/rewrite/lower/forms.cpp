#include "rewrite/lower/forms.h"

#include <charconv>

#include "ir/graph.h"
#include "support/text.h"

namespace slicewise::rewrite {
namespace {

struct Form {
  std::string_view name;
  bool Lowering::* flag;
  bool is_in_all;  ///< "all" is the forms of slices. The others can multiply the size of a model.
};

constexpr auto kForms = std::to_array<Form>({
    {"positive-steps", &Lowering::positive_steps, true},
    {"unit-steps", &Lowering::unit_steps, true},
    {"single-axis", &Lowering::single_axis, true},
    {"in-range-bounds", &Lowering::in_range_bounds, true},
    {"split-as-slices", &Lowering::split_as_slices, true},
    {"inline-functions", &Lowering::inline_functions, false},
    {"unroll-loops", &Lowering::unroll_loops, false},
    {"no-scatter", &Lowering::no_scatter, false},
    {"no-sequences", &Lowering::no_sequences, false},
});

constexpr std::string_view kMaxRankForm = "max-rank";

std::size_t read_max_rank(std::string_view form) {
  const std::string_view rest = trim(form.substr(kMaxRankForm.size()));
  const std::string_view digits = rest.starts_with('=') ? trim(rest.substr(1)) : "";
  std::size_t rank = 0;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, rank).ptr != end || rank < 1 || rank > kMaxRank)
    fail("the lowering {} needs a rank from 1 to {}, as in max-rank=4", quote(form), kMaxRank);
  return rank;
}

void add_form(Lowering& lowering, std::string_view given) {
  std::string name(given);
  std::ranges::replace(name, '_', '-');
  if (name.starts_with(kMaxRankForm)) {
    const std::size_t rank = read_max_rank(name);
    lowering.max_rank = lowering.max_rank == 0 ? rank : std::min(lowering.max_rank, rank);
    return;
  }
  if (name != "all" && std::ranges::count(kForms, name, &Form::name) == 0) {
    const std::string names = join(kForms, ", ", [](const Form& form) { return form.name; });
    fail("there is no lowering {}; there are all, {}, max-rank=N", quote(given), names);
  }
  for (const Form& form : kForms) lowering.*form.flag |= name == form.name || (name == "all" && form.is_in_all);
}

}  // namespace

Lowering read_lowering(std::span<const std::string> lists) {
  Lowering lowering;
  for (const std::string& list : lists) {
    for (const std::string_view form : split_outside_brackets(list, ',')) add_form(lowering, form);
  }
  return lowering;
}

}  // namespace slicewise::rewrite
