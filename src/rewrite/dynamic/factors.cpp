#include "rewrite/dynamic/factors.h"

namespace slicewise::rewrite {
namespace {

// Neighbouring numbers become one, which may be cut anywhere.
void append_factor(SizeFactors& factors, const SizeFactor& factor) {
  if (factor.size == 1) return;
  if (factor.size.is_constant() && !factors.empty() && factors.back().size.is_constant()) {
    const std::int64_t both = factors.back().old * factor.old;
    factors.back() = {both, both};
  } else {
    factors.push_back(factor);
  }
}

}  // namespace

SizeFactors FactorOrder::factors_of(const SizeFactors& axes) const {
  SizeFactors factors;
  for (const SizeFactor& axis : axes) {
    const auto known = merged_.find(axis.size);
    for (const SizeFactor& factor : known != merged_.end() ? known->second : SizeFactors{axis})
      append_factor(factors, factor);
  }
  return factors;
}

void FactorOrder::remember(Dim size, const SizeFactors& factors) {
  if (size.is_constant() || factors.size() < 2) return;
  SizeFactors& known = merged_.try_emplace(size, factors).first->second;
  if (known == factors) return;
  std::int64_t old = 1;
  for (const SizeFactor& factor : factors) old *= factor.old;
  known = {{size, old}};
}

std::optional<Dims> FactorOrder::regroup(const SizeFactors& axes, Shape targets) {
  SizeFactors left = factors_of(axes);
  std::ranges::reverse(left);
  Dims sizes;
  for (const Dim target : targets) {
    SizeFactors taken;
    Dim size = 1;
    for (std::int64_t missing = target.offset(); missing > 1; missing /= taken.back().old) {
      if (left.empty()) return std::nullopt;
      SizeFactor& next = left.back();
      if (missing % next.old == 0) {
        taken.push_back(next);
        left.pop_back();
      } else if (next.size.is_constant() && next.old % missing == 0) {
        taken.push_back({missing, missing});
        next = {next.old / missing, next.old / missing};
      } else {
        return std::nullopt;
      }
      size = size * taken.back().size;
    }
    sizes.push_back(slicewise::simplify(size));
    remember(sizes.back(), taken);
  }
  return sizes;
}

}  // namespace slicewise::rewrite
