// The steps of `extract`.
#pragma once

#include "infer/inference.h"

namespace slicewise::rewrite {

/// A tensor that the caller named.
struct NamedTensor {
  ValueId value = kAbsent;
  std::optional<std::string> key;

  friend bool operator==(const NamedTensor&, const NamedTensor&) = default;
};

/// Makes these the ports of the main graph, each tensor once and whole. With no `inputs`, the model's own stay.
/// Throws ModelError if the inputs do not suffice.
void cut_between(Model& model, const Options& options, std::span<const NamedTensor> inputs,
                 std::span<const NamedTensor> outputs);
/// Gives the cut model one output for each of these, and computes only what their keys select.
void slice_outputs(Model& model, const Options& options, std::span<const NamedTensor> outputs);
/// Each is "OLD=NEW". They apply at once, so two names may swap.
void rename_ports(Model& model, std::span<const std::string> renames);
/// Changes the names in the graph and in the stored assumptions.
void rename_values(Model& model, const HashMap<ValueId, std::string_view>& names);

/// The values that the outputs depend on.
HashSet<ValueId> find_read_values(const Model& model);
/// Drops the inputs that nothing reads, other than those named.
void drop_unread_inputs(Model& model, std::span<const NamedTensor> named);
/// Drops the assumptions about dims and tensors that are gone.
void drop_stale_assumptions(Model& model, const Options& options);
void drop_unused_functions(Model& model);

}  // namespace slicewise::rewrite
