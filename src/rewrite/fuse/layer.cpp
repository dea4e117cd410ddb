#include "rewrite/fuse/layer.h"

namespace slicewise::rewrite {
namespace {

// Weights up to this size may be changed for one reader and kept for another.
constexpr std::int64_t kMostCopiedElements = 1024;

struct Layout {
  std::size_t rows;
  std::size_t columns;
  std::size_t kernel;
  std::size_t rows_per_group;

  Layout(const Literal& weights, std::size_t groups)
      : rows(static_cast<std::size_t>(weights.dims[0])),
        columns(static_cast<std::size_t>(weights.dims[1])),
        kernel(static_cast<std::size_t>(weights.count()) / (rows * columns)),
        rows_per_group(rows / groups) {}

  std::size_t row_length() const { return columns * kernel; }
  /// The channel of the row's first column.
  std::size_t first_channel(std::size_t row) const { return row / rows_per_group * columns; }
};

template <class Float>
void scale_run(std::span<Float> run, Float factor) {
  for (Float& weight : run) weight *= factor;
}

template <class Float>
const Literal& scaled(Weights& store, const Literal& weights, Layout layout, const std::vector<double>& scale,
                      bool of_rows) {
  const std::size_t row_bytes = layout.row_length() * sizeof(Float);
  const std::vector<Float> factors(scale.begin(), scale.end());
  const auto fill = [&store, &weights, layout, factors, of_rows, row_bytes](std::size_t first_byte,
                                                                            std::span<char> out) {
    store.copy(weights, first_byte, out);
    for (std::size_t at = 0; at < out.size(); at += row_bytes) {
      const std::size_t index = (first_byte + at) / row_bytes;
      const std::span row(reinterpret_cast<Float*>(&out[at]), layout.row_length());
      if (of_rows) {
        scale_run(row, factors[index]);
        continue;
      }
      const Float* own = &factors[layout.first_channel(index)];
      if (layout.kernel == 1) {
        std::transform(row.begin(), row.end(), own, row.begin(), std::multiplies());
        continue;
      }
      for (std::size_t column = 0; column < layout.columns; ++column)
        scale_run(row.subspan(column * layout.kernel, layout.kernel), own[column]);
    }
  };
  return store.computed(weights.dtype, weights.dims, fill, row_bytes);
}

template <class Float>
std::vector<double> respond(Weights& store, const Literal& weights, Layout layout, const std::vector<double>& shift,
                            bool rows_are_outputs) {
  constexpr std::size_t kBytesAtOnce = 1 << 20;
  const std::size_t row_bytes = layout.row_length() * sizeof(Float);
  const std::size_t rows_at_once = kBytesAtOnce / row_bytes + 1;
  std::vector<double> sums(rows_are_outputs ? layout.rows : layout.columns);
  for (std::size_t first = 0; first < layout.rows; first += rows_at_once) {
    const std::size_t end = std::min(first + rows_at_once, layout.rows);
    const TensorBytes block = store.read_aligned(weights, first * row_bytes, (end - first) * row_bytes);
    for (std::size_t row = first; row < end; ++row) {
      const auto elements = block.as<Float>().subspan((row - first) * layout.row_length(), layout.row_length());
      for (std::size_t i = 0; i < elements.size(); ++i) {
        if (rows_are_outputs) {
          sums[row] += elements[i] * shift[layout.first_channel(row) + i / layout.kernel];
        } else {
          sums[i] += elements[i] * shift[row];
        }
      }
    }
  }
  return sums;
}

float number_of(const Node& node, std::string_view name) {
  const Attribute* attribute = node.attribute(name);
  return attribute != nullptr ? attribute->number : 1;
}

}  // namespace

std::optional<Layer> Layer::of(Rewriter& rw, const Node& node) {
  const bool is_convolution = node.is("Conv") || node.is("ConvTranspose");
  if (!is_convolution && !node.is("Gemm") && !node.is("MatMul")) return std::nullopt;
  const Literal* weights = rw.weights(rw.input(node, 1));
  if (weights == nullptr || !is_wide_float(weights->dtype) || weights->count() == 0) return std::nullopt;
  if (is_convolution ? weights->dims.size() < 3 : weights->dims.size() != 2) return std::nullopt;
  if (rw.uses.count(rw.input(node, 1)) > 1 && weights->count() > kMostCopiedElements) return std::nullopt;
  const Op op = rw.op(node);
  if (op.flag("transA") || number_of(node, "alpha") != 1 || number_of(node, "beta") != 1) return std::nullopt;
  const std::int64_t groups = op.integer("group", 1);
  if (groups < 1 || weights->dims[0] % groups != 0) return std::nullopt;
  Layer layer(rw, node, *weights);
  layer.groups_ = static_cast<std::size_t>(groups);
  layer.is_convolution_ = is_convolution;
  layer.rows_are_outputs_ = node.is("Conv") || op.flag("transB");
  return layer;
}

bool Layer::pads() const {
  const Op op = rw_->op(*node_);
  const bool has_pads = std::ranges::any_of(op.integers("pads"), [](std::int64_t pad) { return pad != 0; });
  // A transposed convolution reads zeros between the elements.
  return has_pads || op.word("auto_pad").starts_with("SAME") || node_->is("ConvTranspose");
}

void Layer::plan_scale(const std::vector<double>& scale, bool of_rows, Edits& edits) const {
  if (std::ranges::all_of(scale, [](double factor) { return factor == 1; })) return;
  edits.emplace_back([*this, scale, of_rows] {
    // An earlier edit may have changed the weights.
    const Literal& weights = *rw_->weights(rw_->input(*node_, 1));
    const auto make = weights.dtype == DType::Double ? scaled<double> : scaled<float>;
    rw_->set_input(*node_, 1,
                   rw_->add_constant(make(rw_->model.weights(), weights, {weights, groups_}, scale, of_rows)));
  });
}

bool Layer::plan_output(const std::vector<double>& scale, const std::vector<double>& shift, Edits& edits) const {
  const ValueId given = rw_->input(*node_, 2);
  const bool shifts = std::ranges::any_of(shift, [](double term) { return term != 0; });
  if (shifts && !takes_bias()) return false;
  if (shifts || given != kAbsent) {
    auto bias = given != kAbsent ? read_factor(*rw_, given) : Factor(0);
    if (bias) bias = combine(*bias, Factor::on_axis(scale, 0, 1), std::multiplies());
    if (bias) bias = combine(*bias, Factor::on_axis(shift, 0, 1), std::plus());
    if (!bias || !bias->is_within(std::numeric_limits<float>::max())) return false;
    edits.emplace_back([*this, bias] { rw_->set_input(*node_, 2, emit_factor(*rw_, *bias, weights_->dtype)); });
  }
  plan_scale(scale, rows_are_outputs_, edits);
  return true;
}

void Layer::plan_input_scale(const std::vector<double>& scale, Edits& edits) const {
  plan_scale(scale, !rows_are_outputs_, edits);
}

std::vector<double> Layer::response(const std::vector<double>& shift) const {
  const auto compute = weights_->dtype == DType::Double ? respond<double> : respond<float>;
  return compute(rw_->model.weights(), *weights_, {*weights_, groups_}, shift, rows_are_outputs_);
}

}  // namespace slicewise::rewrite
