// A Conv, ConvTranspose, Gemm or MatMul with constant weights, and changes to those weights.
#pragma once

#include "rewrite/fuse/factor.h"

namespace slicewise::rewrite {

/// A change to one of a node's constant operands, which keeps its shape. None is made until all are possible.
using Edits = std::vector<std::function<void()>>;

class Layer {
 public:
  /// Nothing if the node is no such layer, or if changing its weights would mean keeping two copies of large ones.
  static std::optional<Layer> of(Rewriter& rw, const Node& node);

  /// The axis of the channels, in an input or output of this rank.
  std::size_t channel_axis(std::size_t rank) const { return is_convolution_ ? 1 : rank - 1; }
  bool takes_bias() const { return !node_->is("MatMul"); }
  bool pads() const;

  /// Plans `layer(x)*scale + shift`, with one value for each output channel.
  bool plan_output(const std::vector<double>& scale, const std::vector<double>& shift, Edits& edits) const;
  /// Plans `layer(x*scale)`, with one value for each input channel.
  void plan_input_scale(const std::vector<double>& scale, Edits& edits) const;
  /// What adding this to the input channels adds to the output channels.
  std::vector<double> response(const std::vector<double>& shift) const;

 private:
  Layer(Rewriter& rw, const Node& node, const Literal& weights) : rw_(&rw), node_(&node), weights_(&weights) {}
  void plan_scale(const std::vector<double>& scale, bool of_rows, Edits& edits) const;

  Rewriter* rw_;
  const Node* node_;
  const Literal* weights_;
  std::size_t groups_ = 1;
  bool is_convolution_ = false;
  /// The weights are [rows, columns, kernel...]. The rows are the outputs and the columns one group's inputs, or the
  /// other way round.
  bool rows_are_outputs_ = false;
};

}  // namespace slicewise::rewrite
