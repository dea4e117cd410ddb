#include "formats/onnx/varints.h"

#include <cstring>

#include "formats/onnx/wire.h"
#include "ir/weights.h"
#include "support/text.h"

namespace slicewise::onnx {
namespace {

// A longer list is no shape, so reading the model does not wait for it.
constexpr std::size_t kLongestDecoded = 1 << 16;

bool holds_varints(const Field& field) {
  return field.tag == tensor_field::Int32s || field.tag == tensor_field::Int64s || field.tag == tensor_field::Uint64s;
}

// The bytes that each varint stands for. Types narrower than a byte come packed, a byte to each.
std::size_t width_of(DType dtype) { return static_cast<std::size_t>(std::clamp(bits_of(dtype) / 8, 1, 8)); }

[[noreturn]] void fail_with_count(const Literal& literal) {
  fail<ModelError>("tensor {} is {}[{}] but holds another amount of data", quote(literal.name), name_of(literal.dtype),
                   join(literal.dims));
}

// A Fill. It remembers where it stopped, so that reading in order takes one pass.
class Decoder {
 public:
  Decoder(const Literal& literal, const Weights& weights, std::size_t total)
      : literal_(&literal), weights_(&weights), total_(total), fields_(literal.record) {}

  void operator()(std::size_t first_byte, std::span<char> out) {
    weights_->require_unchanged();
    const std::size_t width = width_of(literal_->dtype);
    if (first_byte < position_) *this = Decoder(*literal_, *weights_, total_);
    const char* start = list_.empty() ? fields_.data() : list_.data();
    try {
      for (; position_ < first_byte + out.size(); position_ += width) {
        if (!find_list()) fail_with_count(*literal_);
        const char* at = list_.data();
        const std::uint64_t number = protozero::decode_varint(&at, list_.end());
        list_ = {at, list_.end()};
        if (position_ >= first_byte) std::memcpy(&out[position_ - first_byte], &number, width);
      }
    } catch (const protozero::exception&) {
      fail("tensor {} is damaged", quote(literal_->name));
    }
    weights_->release({start, list_.data()});
    if (position_ == total_ && find_list()) fail_with_count(*literal_);
  }

 private:
  // False if no varint is left. They come packed, or one to a field.
  bool find_list() {
    while (list_.empty() && !fields_.empty()) {
      const char* at = fields_.data();
      protozero::skip_varint(&at, fields_.end());
      const Field field = take_field(fields_);
      if (holds_varints(field)) list_ = field.is_varint() ? std::string_view(at, field.whole.end()) : field.bytes();
    }
    return !list_.empty();
  }

  const Literal* literal_;
  const Weights* weights_;
  std::size_t total_;
  std::string_view fields_;  // Those after `list_`.
  std::string_view list_;
  std::size_t position_ = 0;
};

}  // namespace

void read_varints(Literal& literal, Model& model) {
  const std::size_t width = width_of(literal.dtype);
  std::string bytes;
  bool too_long = false;
  for_each_field(literal.record, [&](const Field& field) {
    if (!holds_varints(field)) return;
    too_long |= field.payload.size() + bytes.size() / width > kLongestDecoded;
    if (too_long) return;
    for_each_varint(field, [&](std::int64_t number) { bytes.append(reinterpret_cast<const char*>(&number), width); });
  });
  if (too_long) {
    model.weights().defer(literal, Decoder(literal, model.weights(), literal.byte_size()), width);
  } else {
    literal.bytes = model.arena.copy_text(bytes);
  }
}

void read_six_bit_floats(Literal& literal, Model& model) {
  const auto pack = [&literal, &weights = model.weights()](std::size_t /*first_byte*/, std::span<char> out) {
    constexpr std::size_t kBits = 6;
    weights.require_unchanged();
    const std::string_view raw = find_field(literal.record, tensor_field::Raw).payload;
    if (!raw.empty()) {
      if (raw.size() != out.size()) fail_with_count(literal);
      raw.copy(out.data(), out.size());
      return;
    }
    std::string elements(static_cast<std::size_t>(literal.count()), '\0');
    Decoder(literal, weights, elements.size())(0, elements);
    std::ranges::fill(out, '\0');
    for (std::size_t bit = 0; bit < elements.size() * kBits; ++bit) {
      const int value = elements[bit / kBits] >> (bit % kBits) & 1;
      out[bit / 8] = static_cast<char>(out[bit / 8] | value << (bit % 8));
    }
  };
  literal.bytes.reset();
  model.weights().defer(literal, pack, Weights::kAll);
}

}  // namespace slicewise::onnx
