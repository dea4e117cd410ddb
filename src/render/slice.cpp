// What `slice` prints.
#include "render/layout.h"
#include "slicewise/render.h"

namespace slicewise {
namespace {

using render::Rows;
using render::section;

// A drawing should fit a screen.
constexpr std::int64_t kWidestDrawn = 32;
constexpr std::int64_t kMostDrawn = 400;
// One for each axis of the largest rank.
constexpr std::size_t kMostRows = 64;

// The number of the input's elements; 0 if it cannot be drawn.
std::size_t count_cells(const Selection& selection) {
  const auto is_fixed = [](const Window& w) {
    return w.start.is_constant() && w.step.is_constant() && w.count.is_constant();
  };
  const std::vector<Dim>& shape = selection.input_shape;
  if (shape.empty() || !std::ranges::all_of(selection.windows, is_fixed)) return 0;
  std::int64_t count = 1;
  for (const Dim dim : shape) {
    if (!dim.is_constant() || dim.offset() <= 0 || dim.offset() > kMostDrawn / count) return 0;
    count *= dim.offset();
  }
  return shape.back().offset() <= kWidestDrawn ? static_cast<std::size_t>(count) : 0;
}

// The input, with each picked element numbered in the order of the output.
std::string draw(const Selection& selection) {
  const std::size_t count = count_cells(selection);
  if (count == 0) return {};
  std::vector<Dim> numbered;
  for (std::size_t i = 0; i < count; ++i) numbered.emplace_back(i);
  const std::vector<Dim> picked = selection.pick(numbered);
  std::vector<std::string> cells(count, ".");
  for (std::size_t i = 0; i < picked.size(); ++i)
    cells[static_cast<std::size_t>(picked[i].offset())] = std::to_string(i);
  const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
  const std::vector<Dim>& shape = selection.input_shape;
  const auto row = static_cast<std::size_t>(shape.back().offset());
  const std::size_t plane = shape.size() > 2 ? row * static_cast<std::size_t>(shape[shape.size() - 2].offset()) : count;
  std::string out = "Picks\n";
  for (std::size_t i = 0; i < count; ++i) {
    if (i > 0 && i % plane == 0) out += "\n";
    if (i % row == 0) out += " ";
    out += text(" {:>{}}", cells[i], width);
    if ((i + 1) % row == 0) out += "\n";
  }
  return out;
}

std::string show(const SliceAnswer::Translation& translation) {
  if (translation.operations.empty()) return "nothing: it is the identity";
  const std::string lines = to_string(translation);
  return join(split_outside_brackets(lines, '\n'), "\n  ");
}

std::string show(const SliceAnswer& answer) {
  const Selection& selection = answer.selection;
  Rows windows;
  for (const auto [start, step, count] : selection.windows) {
    const std::string window =
        text("start {}, step {}, count {}", to_string(shorten(start)), to_string(step), to_string(count));
    windows.emplace_back(text("axis {}", windows.size()), window);
  }
  Rows conditions;
  for (const Condition& condition : selection.conditions) conditions.emplace_back(to_string(condition), "");
  std::string out = text("Slice  [{}]\n", answer.key);
  out += text("Shape  {} -> {}\n", to_string(selection.input_shape), to_string(selection.shape()));
  out += section("Windows", windows, kMostRows);
  out += section("Requires", conditions, kMostRows);
  for (const auto& translation : answer.translations)
    out += text("In {}\n  {}\n", translation.dialect, show(translation));
  return out + draw(selection);
}

}  // namespace

std::string to_text(std::span<const SliceAnswer> answers) {
  std::string out;
  for (std::size_t i = 0; i < answers.size(); ++i) {
    if (i > 0) out += "\n";
    if (answers.size() > 1) out += text("Output {}\n", i);
    out += show(answers[i]);
  }
  return out;
}

}  // namespace slicewise
