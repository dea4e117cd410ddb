// Which float32 values may not fit float16, judged by what they are computed from.
#pragma once

#include "infer/inferred.h"

namespace slicewise::convert {

/// Each later one takes more to bring back to ordinary numbers.
enum class Magnitude : std::uint8_t {
  Ordinary,
  /// Computed from sizes or wide integers, of which float16 holds only those up to 2048.
  Counted,
  /// A factor that may be very small or very large until it is applied: an epsilon, a sum of squares, an exponential.
  Factor,
  /// It may hold a number beyond float16's range, as a mask does.
  Huge,
};

class Magnitudes {
 public:
  Magnitudes(Model& model, const Inferred& inferred);

  bool is_huge(ValueId id) { return of_operand({.inputs = {&id, 1}}, 0) == Magnitude::Huge; }
  /// Why the node's numbers may not fit float16. Empty if they do.
  std::string objection(const Node& node);

 private:
  // Of the finite elements of a constant.
  struct Span {
    float least = 0;
    float greatest = 0;
    float smallest = 0;  ///< The least magnitude but 0.
  };

  const Span* span_of(ValueId id);
  Magnitude of_operand(const Node& node, std::size_t i);
  Magnitude own_magnitude(const Node& node) const;
  Magnitude of_result(const Node& node);
  void trace(const Graph& graph);
  void trace_subgraph(const Node& node, const Graph& body);
  void raise(ValueId id, Magnitude magnitude);

  Model& model_;
  const Inferred& inferred_;
  std::vector<Magnitude> magnitudes_;
  HashMap<ValueId, Span> spans_;
  HashSet<ValueId> summed_;
  bool raised_ = false;
};

/// The float32 elements of an initializer or a Constant, if they can be read. Else null.
const Literal* float_constant(Model& model, ValueId id);

}  // namespace slicewise::convert
