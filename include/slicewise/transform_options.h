// What a caller can ask of `make-dynamic` and `extract`.
#pragma once

#include <string>
#include <vector>

namespace slicewise {

struct DynamicOptions {
  /// As "state:1", or "table:none" for an input that all items share. Axis 0 is the default. A name may be an output's,
  /// and may have a `*`.
  std::vector<std::string> batch_axes;
  /// Other dims to free, as "image:2=height".
  std::vector<std::string> free;
  /// Runs what cannot be batched in a Loop over the items, where it would be refused.
  bool loop = false;
};

struct ExtractOptions {
  /// Names or globs of tensors. Without any, the model's own inputs, as far as they are needed.
  std::vector<std::string> inputs;
  /// The same, each perhaps with a key: "logits[:, -1:]". Without any, the model's own outputs.
  std::vector<std::string> outputs;
  /// New names for inputs and outputs, as "old=new".
  std::vector<std::string> rename;
};

}  // namespace slicewise
