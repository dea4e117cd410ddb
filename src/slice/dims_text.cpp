#include "slice/dims_text.h"

#include <algorithm>
#include <ranges>

namespace slicewise {
namespace {

bool is_number(std::string_view part) {
  const bool are_digits = part.find_first_not_of("0123456789_") == std::string_view::npos;
  return part == "-1" || (are_digits && !part.empty() && !part.starts_with('_'));
}

// The parts of "1x3x224", or nothing if it is one dim.
std::vector<std::string_view> split_at_crosses(std::string_view list, bool is_bracketed) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(list, std::string_view("\u00d7")))
    parts.push_back(trim({part.begin(), part.end()}));
  if (parts.size() > 1) return parts;
  if (is_bracketed) return {};
  // Names may hold an x, so "nx3" is a list only if one of its parts is a number. "MAX1" is a name.
  for (const char cross : {'x', 'X'}) {
    parts = split_outside_brackets(list, cross);
    const auto numbers = std::ranges::count_if(parts, is_number);
    const bool is_list = cross == 'x' ? numbers > 0 : numbers > 1 || is_number(parts[0]);
    if (parts.size() > 1 && is_list && std::ranges::none_of(parts, &std::string_view::empty)) return parts;
  }
  return {};
}

}  // namespace

std::vector<std::string_view> split_dims(std::string_view source) {
  const std::string_view list = strip_brackets(source);
  if (list.empty() || list == "scalar") return {};
  std::vector<std::string_view> dims = split_outside_brackets(list, ',');
  if (dims.size() == 1) {
    const auto crossed = split_at_crosses(list, list.size() != trim(source).size());
    if (!crossed.empty()) dims = crossed;
  } else if (dims.back().empty()) {
    dims.pop_back();
  }
  for (std::string_view& dim : dims) {
    if (dim.empty()) fail("the shape {} has an empty dim", quote(source));
    const bool is_digit_group = dim.size() == 3 && dim[0] == '0' && is_number(dim);
    if (is_digit_group) fail("the shape {} has the dim {}; write a size without commas", quote(source), dim);
    if (dim.size() > 1 && (dim[0] == '\'' || dim[0] == '"') && dim.back() == dim[0])
      dim = dim.substr(1, dim.size() - 2);
  }
  return dims;
}

}  // namespace slicewise
