// The graph's inputs as symbols, with the caller's overrides and assumptions.
#pragma once

#include <map>

#include "dim/algebra/context.h"
#include "infer/shape_text.h"
#include "ops/knowledge.h"
#include "slicewise/options.h"

namespace slicewise {

/// The origin of a fact that no node gave.
inline constexpr std::uint32_t kAssumed = UINT32_MAX;
/// The metadata entry in which a written model keeps its assumptions, one to a line.
inline constexpr std::string_view kAssumptionsKey = "slicewise.assumptions";

/// An input dim that dim text calls by a name of ours.
struct Alias {
  Dim symbol;
  std::string_view declared_name;  ///< Empty for a nameless dim.
  ValueId input = kAbsent;
  std::size_t axis = 0;
};

/// One dim or element of a tensor of the main graph. Unlike an unbacked symbol's number, it means the same after a
/// rewrite.
struct Place {
  ValueId value = kAbsent;
  bool is_element = false;
  std::size_t index = 0;
};

class Interface {
 public:
  Interface(Model& model, Graph& root, const Options& options, Knowledge& knowledge)
      : model_(model), root_(root), options_(options), knowledge_(knowledge) {}

  /// Defines every input, and learns the assumptions. Throws InputError for a bad override.
  void bind();
  void declare(ValueId input, const Tensor& tensor);
  /// Gives a rankless input this many nameless dims.
  void give_rank(ValueId input, std::size_t rank);
  /// Learns what was stated of computed tensors: output shapes, and assumptions on sizes that depend on values.
  /// Returns what contradicts one, if anything does.
  std::optional<std::string> state_outputs();

  /// An input as the caller sees it, before any fact is applied.
  const Tensor& declared(ValueId input) const { return declared_.at(input); }
  const std::vector<Alias>& aliases() const { return aliases_; }
  const std::vector<std::string>& assumptions() const { return assumptions_; }
  /// Whether `state_outputs` has anything to learn.
  bool states_results() const { return !output_shapes_.empty() || !postponed_.empty() || !named_sizes_.empty(); }
  /// The assumptions, with several places for each value-dependent size, of which a rewrite may remove some.
  std::vector<std::string> lasting_assumptions() const;
  /// Whether an override has changed an input on which this value depends, so that its stored shape may be false.
  bool is_stale(ValueId id) const;
  /// What a name means in an override. Throws InputError if nothing.
  Dim resolve(std::string_view name);
  /// A stored type, where it must be trusted. Dims that name no input symbols are unknown.
  Tensor from_stored_type(const ValueType& type);

 private:
  struct Assumption {
    std::string_view source;
    bool is_stored = false;
  };
  struct StatedShape {
    Dims dims;
    bool is_stored = false;
  };
  /// A size that depends on values, under the name by which assumptions know it.
  struct NamedSize {
    std::vector<Place> places;
    Dim dim = Dim::unknown();  ///< Until the nodes have run.
  };

  std::vector<std::string_view> as_typed(std::span<const std::string> texts);
  void declare_names();
  void read_overrides();
  void bind_input(ValueId id);
  Dim read_dim(std::string_view source, ValueId input, std::size_t axis);
  Dim named_dim(std::string_view name, ValueId input, std::size_t axis);
  Dim alias_for(std::string_view declared_name, ValueId input, std::size_t axis);
  void declare_names_in(std::string_view dim);
  void find_stale_values();
  bool is_input_name(std::string_view name) const;

  // In assumptions.cpp.
  std::vector<Assumption> list_assumptions();
  bool read_statement(const Assumption& assumption);
  void assume_non_empty();
  void assume(const Assumption& assumption);
  void assume_postponed();
  bool name_size(std::string_view name, std::string_view symbol);
  void rename_sizes();
  std::vector<Place> places_of(Dim dim) const;
  std::string explain_conflict(const Assumption& assumption, Dim plain);

  Model& model_;
  Graph& root_;
  const Options& options_;
  Knowledge& knowledge_;
  std::map<ValueId, Tensor> declared_;
  std::map<ValueId, std::vector<std::string_view>> input_shapes_;
  std::map<ValueId, StatedShape> output_shapes_;
  std::map<std::string_view, NamedSize> named_sizes_;
  std::vector<Assumption> postponed_;  ///< Those that name something other than input dims.
  bool has_recorded_results_ = false;
  std::map<std::string_view, std::string> conflicts_;  ///< Names to which the input shapes give two sizes.
  HashSet<ValueId> stale_;
  std::map<std::string_view, std::string_view> settings_;
  std::vector<std::string_view> resolving_;
  HashSet<std::string_view> names_;
  HashMap<std::string_view, Dim> aliased_;
  std::vector<Alias> aliases_;
  std::vector<std::string> assumptions_;
};

}  // namespace slicewise
