// Gives a model of fixed sizes a free batch, and other free dims.
#pragma once

#include "analysis/independence.h"
#include "slicewise/reports.h"
#include "slicewise/transform_options.h"

namespace slicewise::rewrite {

/// Afterwards `options` holds only the overrides that still apply. Throws ModelError, naming the node, if it cannot be
/// done soundly.
TransformReport make_dynamic(Model& model, Options& options, const DynamicOptions& choices);

// Its steps, in their order.

struct FreedAxis {
  ValueId input;
  std::size_t axis;
  std::string name;  ///< Or a formula.
};

void free_axes(Model& model, const Options& options, std::span<const FreedAxis> axes, TransformReport& report);

/// Where each output has its batch, by its name, which outlasts rewrites. One that is missing gets it where it fits
/// best.
using OutputAxes = HashMap<std::string, std::optional<std::size_t>>;

/// Turns a model of `count` independent items into one of a single item.
void keep_one_item(Model& model, const Options& options, std::span<const BatchAxis> axes, Dim count,
                   OutputAxes& outputs);

struct BatchRequest {
  std::span<const BatchAxis> inputs;
  const OutputAxes& outputs;
  std::string_view name;
  bool may_loop;
};

/// Turns a model of one item into one that computes the same for each of any number of them.
void add_batch(Model& model, const Options& options, const BatchRequest& request, TransformReport& report);

/// Changes one dim of an input's declaration.
void declare_extent(Model& model, ValueId input, std::size_t axis, Extent extent);

}  // namespace slicewise::rewrite
