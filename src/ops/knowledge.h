// What is known of a model's values: their tensors, the symbols in those, and what the rules noticed on the way.
#pragma once

#include <map>
#include <set>

#include "dim/algebra/context.h"
#include "ops/budget.h"
#include "ops/tensor.h"
#include "support/override.h"

namespace slicewise {

/// Tensors of at most this many elements carry their values.
inline constexpr std::size_t kMaxValues = 128;

/// The quantity that an unbacked symbol stands for. The same key always gives the same symbol.
struct Quantity {
  enum class Part : std::uint8_t { Dim, Element, Count };
  ValueId value = kAbsent;
  Part part = Part::Dim;
  std::uint32_t index = 0;
};

/// A symbol that no input's size backs, such as the length of a NonZero.
struct Unbacked {
  Quantity quantity;
  Cause cause;
  bool in_loop = false;  ///< It may differ between iterations.
};

/// What the rules noticed beside the shapes. Nodes go by their ids.
struct Findings {
  /// Nodes on which runtimes differ, each with how.
  std::map<std::uint32_t, std::string> hazards;
  std::vector<std::pair<ExactRange, const Node*>> exact_ranges;
  /// Nodes whose rule ran out of budget. What they require may be missing, and a failure may have gone unseen.
  std::set<std::uint32_t> undecided;
  /// Outputs of unknown operators whose stored types were used.
  HashSet<ValueId> trusted;
  /// Nodes for which onnxruntime would plan another shape than it gives, if it knew their first input's sizes.
  HashSet<std::uint32_t> misjudged;
  /// Outputs of Loop bodies that may never run, whose stack onnxruntime then shapes by what it has inferred itself.
  HashSet<ValueId> idle_outputs;
};

class Knowledge {
 public:
  explicit Knowledge(const Model& model) : model_(model), tensors_(model.value_count()) {}

  // Asking.
  const Model& model() const { return model_; }
  const Tensor& operator[](ValueId id) const { return tensors_[id]; }
  const Findings& findings() const { return findings_; }
  const Context& context() const { return context_; }
  /// False for a subgraph that can never run, or that belongs to an unknown operator.
  bool reached(const Graph& graph) const { return reached_.contains(&graph); }
  /// Null for an input symbol.
  const Unbacked* unbacked(const Atom& symbol) const;
  /// Why the tensor is not exact, or nothing if it is.
  Cause cause_of(const Tensor& tensor) const;
  Cause cause_of(std::span<const Dim> dims) const;
  /// Whether the value comes from tensors' sizes alone, and so may be assumed not to overflow. Data may be anything.
  bool is_size(Dim value) const;
  bool is_exhausted() const { return budget_.is_exhausted(); }

  // Learning.
  Context& context() { return context_; }
  Facts& facts() { return context_.facts; }
  Arena& arena() { return context_.arena; }
  Budget& budget() { return budget_; }
  Findings& findings() { return findings_; }
  /// The tensor under the facts as they are now.
  Tensor current(ValueId id);
  /// Stores a value's tensor, with a symbol for each dim and small integer that is unknown.
  void define(ValueId id, Tensor tensor);
  /// Stores it as it is, and returns what was there.
  Tensor exchange(ValueId id, const Tensor& tensor) { return std::exchange(tensors_[id], tensor); }
  Tensor load(const Literal& literal, ValueId id);
  /// A lasting copy for a tensor to hold; null if it is unknown.
  const Real* keep(const Real& real);
  Dim symbol_for(Quantity quantity, Interval bounds, Cause cause);
  Dim element_symbol(ValueId id, const Tensor& tensor, std::size_t index);
  /// Brings the graph's tensors into their shortest form.
  void shorten(const Graph& graph);
  void mark_reached(const Graph& graph) { reached_.insert(&graph); }
  void abandon(const Graph& graph) { reached_.erase(&graph); }
  void note_hazard(const Node& node, std::string description);
  /// False if one of them is about data, which cannot be assumed to lie in any range.
  [[nodiscard]] bool note_ranges(const Node& node, std::span<const ExactRange> ranges);
  /// Whether something was left unknown, since the last call, that more facts might settle.
  bool take_left_open() { return std::exchange(left_open_, false); }
  /// Makes room for the values that the model has gained.
  void grow() { tensors_.resize(model_.value_count()); }

  // Modes, each for the lifetime of what is returned.
  /// Nodes are only tried: nothing is noted of them.
  [[nodiscard]] Override<bool> speculate() { return {is_speculating_, true}; }
  bool is_speculating() const { return is_speculating_; }
  /// New symbols may differ between iterations.
  [[nodiscard]] Override<bool> enter_loop(bool enters = true) { return {is_in_loop_, is_in_loop_ || enters}; }

 private:
  bool is_size(const Atom& atom) const;
  void note_size(Dim dim);
  Shape name_unknown_dims(ValueId id, const Tensor& tensor);
  void name_unknown_elements(ValueId id, Tensor& tensor);
  std::string fresh_name(Quantity quantity, Cause cause);
  template <class Map>
  void map_dims(Tensor& tensor, const Map& map);

  const Model& model_;
  Context context_;
  Budget budget_{context_};
  Findings findings_;
  std::vector<Tensor> tensors_;
  std::deque<Real> reals_;
  HashSet<const Graph*> reached_;
  HashMap<std::uint64_t, Dim> symbols_;
  HashMap<const Atom*, Unbacked> unbacked_;
  HashMap<std::string, std::size_t> name_counts_;
  HashSet<Dim> ranged_;
  /// Data that has become a tensor's size, with the scope of facts in which it did.
  HashMap<const Atom*, std::pair<std::size_t, Version>> sizes_from_data_;
  bool left_open_ = false;
  bool is_speculating_ = false;
  bool is_in_loop_ = false;
};

}  // namespace slicewise
