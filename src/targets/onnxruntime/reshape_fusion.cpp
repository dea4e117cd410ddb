#include "targets/onnxruntime/reshape_fusion.h"

#include "ops/op.h"

namespace slicewise::target {

std::optional<std::size_t> entry_guessed_wrongly(Shape data, std::span<const Dim> target) {
  std::optional<std::size_t> guessed;
  bool is_beside_zero = false;
  for (std::size_t i = 0; i < target.size(); ++i) {
    const bool has_dim = i < data.size();
    if (target[i] == 0 || (has_dim && !target[i].is_constant() && proves_equal(target[i], data[i]))) {
      is_beside_zero |= !has_dim || !proves(at_least(data[i], 1));
    } else if (target[i] == -1 || (guessed && !target[i].is_constant())) {
      return std::nullopt;
    } else if (!target[i].is_constant()) {
      guessed = i;
    }
  }
  return is_beside_zero ? guessed : std::nullopt;
}

}  // namespace slicewise::target
