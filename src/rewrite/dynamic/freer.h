// The state of freeing a height, a width or a length, shared by freeing.cpp and freeing_doubts.cpp.
#pragma once

#include "rewrite/dynamic/dynamic.h"
#include "rewrite/dynamic/factors.h"
#include "rewrite/engine/builder.h"

namespace slicewise::rewrite {

/// Infers the model with the new symbols beside its fixed sizes, one node at a time.
class Freer {
 public:
  Freer(Model& model, Inference& fixed, const Options& options, TransformReport& report);
  void run();

 private:
  [[noreturn]] void refuse(std::string_view why) const;
  Shape shape_of(ValueId id) { return free_.knowledge().current(id).shape; }
  Shape old_shape_of(ValueId id) { return fixed_.knowledge().current(id).shape; }
  bool is_freed(ValueId id, std::size_t axis);
  bool has_freed_axis(ValueId id);
  /// A free size met so far that was this number.
  std::optional<Dim> size_that_was(Dim number) const;

  // In freeing.cpp: the size operands that are rewritten.
  void visit(const Node& node);
  void note_sizes(ValueId id);
  void rebuild(const Node& node);
  void rebuild_view(const Node& node);
  Dims regroup(const SizeFactors& axes, Shape targets);
  void adapt_repeat(Node& node);
  void adapt_resize(Node& node, std::size_t operand);
  std::optional<Dim> size_of_partner(ValueId id, std::size_t axis, int depth = 0);
  void note_change(const Node& node, Shape sizes);

  // In freeing_doubts.cpp: the constants that may have been computed from the old size.
  void require_no_table(const Node& node, const Mapping& mapping);
  void require_plain_bounds(const Node& node, Op& old, const Mapping& mapping);
  void require_plain_indices(const Node& node, Op& old, const Mapping& mapping);
  void require_plain_padding(const Node& node, Op& old);
  void require_no_length(const Node& node);
  void require_no_count(const Node& node);
  void require_no_constant_result(ValueId id);

  Model& model_;
  Inference& fixed_;
  TransformReport& report_;
  Inference free_;
  Builder builder_;
  FactorOrder order_;
  SizeFactors sizes_;                                   // Each free size met so far.
  HashMap<ValueId, std::vector<const Node*>> readers_;  // In the fixed model.
  HashSet<ValueId> dependent_;                          // Computed from an input that has a freed axis.
  HashMap<ValueId, std::int64_t> summed_;               // How many terms a sum over freed axes had.
  std::string subject_;                                 // What a refusal names.
};

}  // namespace slicewise::rewrite
