#include "ir/weights.h"

#include <numeric>
#include <stdexcept>

#include "support/text.h"

namespace slicewise {
namespace {

// A piece of this size is still in the processor's cache when it is written.
constexpr std::size_t kPiece = std::size_t{512} << 10U;
// Fresh pages are slow, so buffers are used again. These bound the memory that is held for that.
constexpr std::size_t kMostSpareBuffers = 4;
constexpr std::size_t kLargestSpareBuffer = std::size_t{16} << 20U;
constexpr std::size_t kMostRecent = 4;
constexpr std::size_t kMostRecentBytes = std::size_t{32} << 20U;

// The fewest bytes that hold a whole number of elements.
std::size_t element_bytes(DType dtype) {
  return static_cast<std::size_t>(std::lcm(std::max(bits_of(dtype), 1), 8) / 8);
}

bool is_aligned(const char* bytes, DType dtype) {
  const auto alignment = static_cast<std::size_t>(std::max(bits_of(dtype) / 8, 1));
  return reinterpret_cast<std::uintptr_t>(bytes) % alignment == 0;
}

std::size_t round_up(std::size_t size, std::size_t step) { return (size + step - 1) / step * step; }

// The size of a range, which must lie in a tensor that can be read.
std::size_t checked_size(const Literal& literal, std::size_t first_byte, std::size_t size) {
  if (!Weights::can_read(literal)) throw std::logic_error("a tensor without data was read");
  const std::size_t total = literal.byte_size();
  if (first_byte > total || (size != Weights::kAll && size > total - first_byte))
    throw std::out_of_range("a tensor was read past its end");
  return std::min(size, total - first_byte);
}

bool is_whole_granules(const Literal& literal, std::size_t first_byte, std::size_t size) {
  const std::size_t granule = literal.recipe->granule;
  return first_byte % granule == 0 && (size % granule == 0 || first_byte + size == literal.byte_size());
}

[[noreturn]] void fail_as_changed(std::string_view location) {
  fail("external data {} has changed since the model was read; read it again", quote(location));
}

}  // namespace

bool Weights::can_read(const Literal& literal) { return literal.bytes || literal.offset || literal.recipe != nullptr; }

TensorBytes Weights::read(const Literal& literal, std::size_t first_byte, std::size_t size) {
  size = checked_size(literal, first_byte, size);
  if (size == 0) return {{}, nullptr};
  if (literal.bytes) {
    if (source != nullptr) source->require_unchanged();
    const std::string_view part = literal.bytes->substr(first_byte, size);
    return {part, std::shared_ptr<const char>(part.data(), [this, part](const char* /*bytes*/) { release(part); })};
  }
  if (literal.offset) {
    const auto mapping = open_data_file(literal.location).map(*literal.offset + first_byte, size, false);
    return {{mapping.get(), size}, mapping};
  }
  if (is_whole_granules(literal, first_byte, size)) return read_copy(literal, first_byte, size);
  return read_granules(literal, first_byte, size);
}

TensorBytes Weights::read_aligned(const Literal& literal, std::size_t first_byte, std::size_t size) {
  TensorBytes found = read(literal, first_byte, size);
  if (is_aligned(found.bytes().data(), literal.dtype)) return found;
  return read_copy(literal, first_byte, found.bytes().size());
}

void Weights::copy(const Literal& literal, std::size_t first_byte, std::span<char> out) {
  if (checked_size(literal, first_byte, out.size()) == 0) return;
  if (literal.bytes && source != nullptr) {
    const std::string_view part = literal.bytes->substr(first_byte, out.size());
    source->require_unchanged();
    source->copy(part, out.data());
    release(part);
  } else if (literal.bytes) {
    literal.bytes->copy(out.data(), out.size(), first_byte);
  } else if (literal.offset) {
    if (!open_data_file(literal.location).read_at(*literal.offset + first_byte, out)) fail_as_changed(literal.location);
  } else if (is_whole_granules(literal, first_byte, out.size()) && is_aligned(out.data(), literal.dtype)) {
    literal.recipe->fill(first_byte, out);
  } else {
    const TensorBytes computed = read_granules(literal, first_byte, out.size());
    std::ranges::copy(computed.bytes(), out.begin());
  }
}

void Weights::stream(const Literal& literal, const std::function<void(std::string_view piece)>& visit) {
  const std::size_t total = checked_size(literal, 0, kAll);
  const std::size_t granule = literal.recipe != nullptr ? literal.recipe->granule : 1;
  const std::size_t step = std::min(round_up(kPiece, granule), total);
  const std::shared_ptr<char> buffer = borrow_buffer(step);
  for (std::size_t at = 0; at < total; at += step) {
    const std::size_t size = std::min(step, total - at);
    copy(literal, at, {buffer.get(), size});
    visit({buffer.get(), size});
  }
}

const Literal& Weights::computed(DType dtype, std::span<const std::int64_t> dims, Fill fill, std::size_t granule) {
  if (bits_of(dtype) == 0) throw std::logic_error("only numbers can be computed");
  Literal& literal = *arena_.make(Literal{.dtype = dtype, .dims = arena_.copy(dims)});
  const std::size_t size = literal.byte_size();
  if (size > kLargestSmall) {
    defer(literal, std::move(fill), granule);
    return literal;
  }
  using Word = std::uint64_t;  // Aligned for every element type.
  const std::span<Word> words = arena_.allocate<Word>(round_up(size, sizeof(Word)) / sizeof(Word));
  char* bytes = reinterpret_cast<char*>(words.data());
  if (size > 0) fill(0, {bytes, size});
  literal.bytes = std::string_view(bytes, size);
  return literal;
}

void Weights::defer(Literal& literal, Fill fill, std::size_t granule) {
  const std::size_t wanted = std::max<std::size_t>(std::min(granule, literal.byte_size()), 1);
  recipes_.push_back({std::move(fill), std::lcm(wanted, element_bytes(literal.dtype))});
  literal.recipe = &recipes_.back();
}

void Weights::release(std::string_view bytes) const {
  if (source != nullptr) source->release(bytes);
}

void Weights::require_unchanged() const {
  for (const auto& [location, file] : data_files) {
    if (file.path && platform::Stamp::of(*file.path) != file.stamp) fail_as_changed(location);
  }
  if (source != nullptr) source->require_unchanged();
}

// It is not kept open, since a model may have a file for each of thousands of tensors.
platform::File Weights::open_data_file(std::string_view location) const {
  const DataFile& known = data_files.at(location);
  platform::File file = platform::File::open_to_read(known.path.value());
  if (file.stamp() != known.stamp) fail_as_changed(location);
  return file;
}

std::shared_ptr<char> Weights::borrow_buffer(std::size_t size) {
  spare_buffers_.reserve(kMostSpareBuffers + 1);  // So that giving one back cannot throw.
  std::ranges::sort(spare_buffers_, {}, &Buffer::capacity);
  const auto fitting = std::ranges::lower_bound(spare_buffers_, size, {}, &Buffer::capacity);
  Buffer buffer;
  if (fitting != spare_buffers_.end()) {
    buffer = std::move(*fitting);
    spare_buffers_.erase(fitting);
  } else {
    buffer.bytes.reset(new char[size]);
    buffer.capacity = size;
  }
  const auto give_back = [this, capacity = buffer.capacity](char* bytes) {
    Buffer returned;
    returned.bytes.reset(bytes);
    returned.capacity = capacity;
    if (capacity > kLargestSpareBuffer) return;
    spare_buffers_.push_back(std::move(returned));
    if (spare_buffers_.size() > kMostSpareBuffers)
      spare_buffers_.erase(std::ranges::min_element(spare_buffers_, {}, &Buffer::capacity));
  };
  return {buffer.bytes.release(), give_back};
}

TensorBytes Weights::read_copy(const Literal& literal, std::size_t first_byte, std::size_t size) {
  const std::shared_ptr<char> buffer = borrow_buffer(size);
  copy(literal, first_byte, {buffer.get(), size});
  return {{buffer.get(), size}, buffer};
}

TensorBytes Weights::read_granules(const Literal& literal, std::size_t first_byte, std::size_t size) {
  for (const Granules& known : recent_) {
    if (known.recipe == literal.recipe && known.start <= first_byte && first_byte + size <= known.end)
      return known.bytes.part(first_byte - known.start, size);
  }
  const std::size_t granule = literal.recipe->granule;
  const std::size_t start = first_byte / granule * granule;
  const std::size_t end = std::min(round_up(first_byte + size, granule), literal.byte_size());
  std::size_t held = end - start;
  for (const Granules& known : recent_) held += known.end - known.start;
  while (!recent_.empty() && (recent_.size() >= kMostRecent || held > kMostRecentBytes)) {
    held -= recent_.front().end - recent_.front().start;
    recent_.pop_front();
  }
  const TensorBytes bytes = read_copy(literal, start, end - start);
  recent_.push_back({literal.recipe, start, end, bytes});
  return bytes.part(first_byte - start, size);
}

}  // namespace slicewise
