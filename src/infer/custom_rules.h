// The caller's own rules: functions, and lines such as "acme.Pool(x[n,c,h,w]) -> [n,c,h//2,w//2]".
#pragma once

#include "ir/graph.h"
#include "slicewise/options.h"

namespace slicewise {

class Op;

class CustomRules {
 public:
  /// Throws InputError for a rule that cannot be read, or whose operator is a misspelling of one in the model.
  CustomRules(const Options& options, const Model& model);

  bool covers(const Node& node) const { return !rules_.empty() && find(node) != nullptr; }
  void apply(Op& op) const;

 private:
  const Rule* find(const Node& node) const;
  std::map<std::string, Rule, std::less<>> rules_;
};

/// The operators that the lines describe, each with one rule that tries its lines in order.
std::map<std::string, Rule, std::less<>> parse_rules(std::span<const std::string> texts);
/// The type of this name, in NumPy's or ONNX's spelling. Throws InputError.
DType dtype_named(std::string_view name);

}  // namespace slicewise
