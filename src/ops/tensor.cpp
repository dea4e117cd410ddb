#include "ops/tensor.h"

namespace slicewise {

std::string to_string(const Tensor& tensor) {
  std::string element = text("{}{}", name_of(tensor.dtype), tensor.ranked ? to_string(tensor.shape) : "[...]");
  std::string map = text("map<{}, {}>", name_of(tensor.key), name_of(tensor.dtype));
  switch (tensor.container) {
    case Container::Tensor: return element;
    case Container::Sequence: return text("sequence<{}>", element);
    case Container::Map: return map;
    case Container::SequenceOfMaps: return text("sequence<{}>", map);
    case Container::Optional: return text("optional<{}>", element);
    case Container::OptionalSequence: return text("optional<sequence<{}>>", element);
    default: return "other";
  }
}

std::optional<Integers> as_constants(std::span<const Dim> dims) {
  Integers numbers;
  for (const Dim dim : dims) {
    if (!dim.is_constant()) return std::nullopt;
    numbers.push_back(dim.offset());
  }
  return numbers;
}

std::optional<std::size_t> small_volume(Shape shape, std::size_t limit) {
  // The other dims of an empty tensor are limited too, so that walking its shape cannot overflow.
  std::size_t room = limit;
  std::size_t volume = 1;
  for (const Dim dim : shape) {
    const auto size = static_cast<std::size_t>(dim.offset());
    if (!dim.is_constant() || size > room) return std::nullopt;
    if (size > 1) room /= size;
    volume *= size;
  }
  return volume;
}

}  // namespace slicewise
