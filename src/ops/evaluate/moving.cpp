// Operators that only copy elements, in a regular pattern. All of them stream.
#include <cstring>
#include <numeric>

#include "ops/evaluate/evaluation.h"
#include "ops/families/slicing.h"

namespace slicewise::evaluate {
namespace {

void keep_order(Evaluation& e) {
  const Literal& x = e.operand(0);
  require(x.count() == volume(e.result_sizes()), kMisfit);
  if (x.bytes)
    return e.give(*e.arena.make(Literal{.dtype = x.dtype, .dims = e.arena.copy(e.result_sizes()), .bytes = x.bytes}));
  e.give([&x, &weights = e.weights](std::size_t first, std::span<char> out) { weights.copy(x, first, out); },
         x.recipe != nullptr ? x.recipe->granule : 1);
}

void transpose(Evaluation& e) {
  const std::size_t rank = e.sizes(0).size();
  Integers order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  const Sizes stated = e.op.integers("perm");
  require(stated.empty() || std::ranges::is_permutation(stated, order), "its perm is no permutation of the axes");
  e.give(View::whole(e.operand(0)).permuted(stated.empty() ? Sizes(order) : stated));
}

View through_windows(const Literal& source, const Windows& windows) {
  View view = View::whole(source);
  for (std::size_t axis = 0; axis < windows.size(); ++axis) {
    const Window& window = windows[axis];
    const auto numbers = as_constants(std::array{window.start, window.step, window.count});
    require(numbers.has_value(), "its bounds are not known");
    view.sizes[axis] = window.count.offset();
    if (view.sizes[axis] > 0) view.offset += window.start.offset() * view.strides[axis];
    // A step that is never taken may be of any size.
    if (view.sizes[axis] > 1) view.strides[axis] *= window.step.offset();
  }
  return view;
}

void slice(Evaluation& e) { e.give(through_windows(e.operand(0), rules::slice_windows(e.op))); }

void split(Evaluation& e) {
  const auto [axis, pieces] = rules::split_windows(e.op);
  Windows windows = rules::whole_windows(e.op.shape(0));
  for (const Window& piece : pieces) {
    windows[axis] = piece;
    e.give(through_windows(e.operand(0), windows));
  }
}

void expand(Evaluation& e) { e.give(View::broadcast(e.operand(0), e.result_sizes())); }

// Each axis becomes two, of which the outer repeats the inner.
void tile(Evaluation& e) {
  const View x = View::whole(e.operand(0));
  View tiled{x.source};
  for (std::size_t axis = 0; axis < x.sizes.size(); ++axis) {
    tiled.sizes.append(std::array{e.result_sizes()[axis] / x.sizes[axis], x.sizes[axis]});
    tiled.strides.append(std::array{std::int64_t{0}, x.strides[axis]});
  }
  e.give(tiled);
}

void constant_of_shape(Evaluation& e) {
  static constexpr Literal kFloatZero{.dtype = DType::Float, .bytes = std::string_view("\0\0\0\0", sizeof(float))};
  const Attribute* value = e.op.attribute("value", AttributeType::Tensor);
  const Literal& fill = value != nullptr ? *value->literal : kFloatZero;
  require(Weights::can_read(fill) && width_of(fill.dtype) > 0, "its value cannot be read");
  e.give(View{&fill, {volume(e.result_sizes())}, Integers(1, 0)});
}

View reshaped(const Literal& source, const Integers& sizes) { return {&source, sizes, strides_of(sizes)}; }

void depth_to_space(Evaluation& e) {
  const Sizes x = e.sizes(0);
  const std::int64_t block = e.op.positive("blocksize");
  const std::int64_t depth = e.result_sizes()[1];
  if (e.op.word("mode", "DCR") == "DCR")
    return e.give(reshaped(e.operand(0), {x[0], block, block, depth, x[2], x[3]}).permuted(Integers{0, 3, 4, 1, 5, 2}));
  e.give(reshaped(e.operand(0), {x[0], depth, block, block, x[2], x[3]}).permuted(Integers{0, 1, 4, 2, 5, 3}));
}

void space_to_depth(Evaluation& e) {
  const Sizes x = e.sizes(0);
  const std::int64_t block = e.op.positive("blocksize");
  const View blocks = reshaped(e.operand(0), {x[0], x[1], x[2] / block, block, x[3] / block, block});
  const bool depth_first = e.op.word("mode", "DCR") == "DCR";
  e.give(blocks.permuted(depth_first ? Integers{0, 3, 5, 1, 2, 4} : Integers{0, 1, 3, 5, 2, 4}));
}

// One operand of a Concat: in each row of the result, it fills `length` bytes from `start` on.
struct Strip {
  const Literal* source;
  std::size_t start;
  std::size_t length;

  /// How many of its bytes lie before this byte of the result.
  std::size_t before(std::size_t byte, std::size_t row) const {
    return byte / row * length + std::clamp(byte % row, start, start + length) - start;
  }
};

void concat(Evaluation& e) {
  const Sizes joined = e.result_sizes();
  const std::size_t axis = e.axis(0);
  std::vector<Strip> strips;
  std::size_t row = 0;
  for (std::size_t i = 0; i < e.count(); ++i) {
    Integers sizes = e.sizes(i);
    require(sizes.size() == joined.size(), "its operands differ in rank");
    const std::size_t length = volume(e.sizes(i).subspan(axis)) * width_of(e.dtype(i));
    sizes[axis] = joined[axis];
    require(std::ranges::equal(sizes, joined), "its operands differ on another axis");
    if (length > 0) strips.push_back({&e.operand(i), row, length});
    row += length;
  }
  e.give([strips, row, &weights = e.weights](std::size_t first, std::span<char> out) {
    for (const Strip& strip : strips) {
      const std::size_t begin = strip.before(first, row);
      const std::size_t end = strip.before(first + out.size(), row);
      const TensorBytes part = weights.read(*strip.source, begin, end - begin);
      for (std::size_t at = begin; at < end;) {
        const std::size_t within = at % strip.length;
        const std::size_t target = at / strip.length * row + strip.start + within;
        at += part.bytes().copy(&out[target - first], strip.length - within, at - begin);
      }
    }
  });
}

void where(Evaluation& e) {
  const View condition = View::broadcast(e.operand(0), e.result_sizes());
  const View then = View::broadcast(e.operand(1), e.result_sizes());
  const View otherwise = View::broadcast(e.operand(2), e.result_sizes());
  const std::size_t width = width_of(e.dtype(1));
  // onnxruntime merges the two sides by which is not zero, and so loses a zero's sign.
  if (is_float(e.dtype(1)) && (e.survey(1).has_negative_zero || e.survey(2).has_negative_zero)) e.rounds();
  e.give([=, &weights = e.weights](std::size_t first_byte, std::span<char> out) {
    const auto first = static_cast<std::int64_t>(first_byte / width);
    std::vector<char> holds(out.size() / width);
    std::vector<char> chosen(out.size());
    condition.read(weights, first, holds);
    then.read(weights, first, chosen);
    otherwise.read(weights, first, out);
    for (std::size_t i = 0; i < holds.size(); ++i) {
      if (holds[i] != 0) std::memcpy(&out[i * width], &chosen[i * width], width);
    }
  });
}

constexpr auto kMovingKernels = std::to_array<Kernel>({
    {"Flatten Identity Reshape Squeeze Unsqueeze", keep_order},
    {"Transpose", transpose},
    {"Slice", slice},
    {"Split", split},
    {"Expand", expand},
    {"Tile", tile},
    {"ConstantOfShape", constant_of_shape},
    {"DepthToSpace", depth_to_space},
    {"SpaceToDepth", space_to_depth},
    {"Concat", concat},
    {"Where", where},
});

}  // namespace

std::span<const Kernel> moving_kernels() { return kMovingKernels; }

}  // namespace slicewise::evaluate
