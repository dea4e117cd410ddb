// What a new data file holds, and where.
#pragma once

#include <string>

#include "formats/onnx/rope.h"

namespace slicewise::onnx {

class DataLayout {
 public:
  explicit DataLayout(Arena& arena) : contents_(arena) {}

  /// The tensor's offset. It is added at the end if it is not there yet.
  std::size_t place(const Literal& literal) {
    // Runtimes map large tensors, which needs whole pages; the others need only suit vector loads.
    constexpr std::size_t kPage = 4096;
    constexpr std::size_t kCacheLine = 64;
    constexpr std::size_t kSmallestMapped = 16 * kPage;
    const auto known = offsets_.find(&literal);
    if (known != offsets_.end()) return known->second;
    const std::size_t alignment = literal.byte_size() >= kSmallestMapped ? kPage : kCacheLine;
    const std::size_t padding = (alignment - contents_.size() % alignment) % alignment;
    contents_.copy(std::string(padding, '\0'));
    const std::size_t offset = contents_.size();
    offsets_.emplace(&literal, offset);
    contents_.add_elements(literal);
    return offset;
  }

  const Rope& contents() const { return contents_; }
  bool is_empty() const { return offsets_.empty(); }

  /// The file's name.
  std::string location;

 private:
  Rope contents_;
  HashMap<const Literal*, std::size_t> offsets_;
};

}  // namespace slicewise::onnx
