// An encoded message as a list of pieces, so that unchanged bytes are referred to and never copied.
#pragma once

#include <protozero/pbf_writer.hpp>

#include <string>
#include <vector>

#include "formats/onnx/wire.h"
#include "ir/literal.h"
#include "support/containers.h"

namespace slicewise::onnx {

/// Bytes that are at hand, or else a tensor whose elements are read or computed as they are written.
struct Piece {
  std::string_view bytes;
  const Literal* literal = nullptr;
};

class Rope {
 public:
  explicit Rope(Arena& arena) : arena_(&arena) {}

  std::size_t size() const { return size_; }
  std::span<const Piece> pieces() const { return pieces_; }

  /// `bytes` must outlive the rope.
  void refer(std::string_view bytes) {
    if (bytes.empty()) return;
    size_ += bytes.size();
    if (!pieces_.empty() && pieces_.back().bytes.end() == bytes.begin()) {
      pieces_.back().bytes = {pieces_.back().bytes.begin(), bytes.end()};
    } else {
      pieces_.push_back({bytes});
    }
  }

  void add_elements(const Literal& literal) {
    size_ += literal.byte_size();
    pieces_.push_back({.literal = &literal});
  }

  /// Copies that follow each other lie side by side in the arena, and so make one piece.
  void copy(std::string_view bytes) { refer(arena_->copy_text(bytes)); }

  void add_number(Tag tag, std::int64_t number) {
    add_varint(std::uint64_t{tag} << 3U);
    add_varint(static_cast<std::uint64_t>(number));
  }

  void add_float(Tag tag, float number) {
    add_varint(std::uint64_t{tag} << 3U | static_cast<std::uint64_t>(protozero::pbf_wire_type::fixed32));
    copy({reinterpret_cast<const char*>(&number), sizeof(number)});
  }

  void add_header(Tag tag, std::size_t length) {
    add_varint(std::uint64_t{tag} << 3U | static_cast<std::uint64_t>(protozero::pbf_wire_type::length_delimited));
    add_varint(length);
  }

  void add_bytes(Tag tag, std::string_view bytes) {
    add_header(tag, bytes.size());
    append(bytes);
  }

  /// For text that does not outlive the call.
  void add_copy(Tag tag, std::string_view bytes) {
    add_header(tag, bytes.size());
    copy(bytes);
  }

  /// A message of fields 1 and 2, such as a name with its type, and any others already encoded. There is one for
  /// every tensor, so it is written in one piece. The tag must be below 16.
  void add_pair(Tag tag, std::string_view first, std::string_view second, std::string_view others = {}) {
    const auto field_size = [](std::size_t length) {
      return 1 + static_cast<std::size_t>(protozero::length_of_varint(length)) + length;
    };
    const std::size_t length =
        field_size(first.size()) + (second.empty() ? 0 : field_size(second.size())) + others.size();
    const auto bytes = arena_->allocate<char>(field_size(length));
    char* next = bytes.data();
    const auto put = [&](Tag number, std::size_t size, std::string_view payload) {
      *next++ = static_cast<char>(number << 3U | static_cast<Tag>(protozero::pbf_wire_type::length_delimited));
      next = std::copy(payload.begin(), payload.end(), next + protozero::add_varint_to_buffer(next, size));
    };
    put(tag, length, {});
    put(1, first.size(), first);
    if (!second.empty()) put(2, second.size(), second);
    std::ranges::copy(others, next);
    refer({bytes.data(), bytes.size()});
  }

  void add_message(Tag tag, const Rope& message) {
    add_header(tag, message.size());
    for (const Piece& piece : message.pieces_) {
      append(piece.bytes);
      if (piece.literal != nullptr) add_elements(*piece.literal);
    }
  }

 private:
  // Copying this much costs less than writing it as a piece of its own.
  static constexpr std::size_t kLongestCopied = 512;

  void append(std::string_view bytes) {
    if (bytes.size() <= kLongestCopied) {
      copy(bytes);
    } else {
      refer(bytes);
    }
  }

  void add_varint(std::uint64_t number) {
    std::array<char, protozero::max_varint_length> bytes{};
    copy({bytes.data(), static_cast<std::size_t>(protozero::add_varint_to_buffer(bytes.data(), number))});
  }

  Arena* arena_;
  SmallVector<Piece, 4> pieces_;
  std::size_t size_ = 0;
};

}  // namespace slicewise::onnx
