// What the rules of mappings are written with. Unless a rule says otherwise, a label is an axis of output 0.
#pragma once

#include "ops/mapping.h"

namespace slicewise::mappings {

class Mapper {
 public:
  /// Every input starts as read whole, and every output as computed whole. Throws Undetermined if one has no rank.
  explicit Mapper(Op& subject);

  Shape result(std::size_t k = 0) const { return results_[k]; }
  std::size_t rank() const { return result().size(); }
  /// The attribute "axis", which counts the axes of a tensor of this rank.
  std::size_t named_axis(std::int64_t fallback, std::size_t rank);

  /// Gives the label to an axis of an input, if the node has that input.
  void input(std::size_t i, std::size_t axis, std::size_t label, std::optional<Link> link = {});
  void output(std::size_t k, std::size_t axis, std::size_t label, std::optional<Link> link = {});
  /// These axes of the input run with the same axes of every output.
  void keep(std::size_t i, std::size_t begin, std::size_t end);
  void keep_all_but(std::size_t i, std::size_t axis);
  /// The input broadcasts to output 0. It follows the labels that output 0 has so far.
  void broadcast(std::size_t i);
  /// The operator could take one more axis in these inputs.
  void spare(std::initializer_list<std::size_t> inputs, SpareAxis where = SpareAxis::First);

  Op& op;
  Mapping mapping;

 private:
  SmallVector<Shape, 2> results_;
};

struct Row {
  std::string_view names;  ///< Separated by spaces, each after its domain: "Conv com.microsoft.FusedConv".
  void (*rule)(Mapper&);
};

std::span<const Row> movement_rows();
std::span<const Row> arithmetic_rows();
std::span<const Row> layer_rows();

/// For every operator with the trait.
void map_elementwise(Mapper& m);

}  // namespace slicewise::mappings
