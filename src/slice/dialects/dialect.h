// What a dialect is made of: its parameters, how they read, and how a selection is written with them.
#pragma once

#include "slice/bounds.h"
#include "slice/key_text.h"
#include "slice/resolve.h"

namespace slicewise::dialects {

using List = std::vector<Dim>;
using Items = std::vector<SliceItem>;
using Operations = std::vector<Operation>;

/// A call's arguments by name, with defaults filled in. Each getter names the argument if it is of the wrong kind.
class Arguments {
 public:
  explicit Arguments(std::span<const Argument> arguments) : arguments_(arguments) {}

  bool has(std::string_view name) const { return !std::holds_alternative<std::monostate>(value(name)); }
  bool is_list(std::string_view name) const { return std::holds_alternative<List>(value(name)); }
  Dim dim(std::string_view name) const;
  std::optional<Dim> optional(std::string_view name) const {
    return has(name) ? std::optional(dim(name)) : std::nullopt;
  }
  std::int64_t number(std::string_view name) const;
  std::string_view word(std::string_view name, std::initializer_list<std::string_view> choices) const;
  /// Empty for None.
  List list(std::string_view name) const;
  /// As long as the list `like`; filled with `fallback` for None.
  List list_like(std::string_view name, std::string_view like, Dim fallback = Dim::unknown()) const;
  /// The same, without zeros.
  List steps(std::string_view name, std::string_view like) const;
  /// Distinct numbers; the leading axes for None.
  std::vector<std::int64_t> axes(std::string_view name, std::string_view like) const;

 private:
  const Argument::Value& value(std::string_view name) const;
  std::span<const Argument> arguments_;
};

struct Dialect {
  std::string_view name;
  /// As Python writes them. `[]` marks a list.
  std::string_view parameters;
  Items (*read)(const Arguments&) = nullptr;
  Operations (*write)(const Selection&) = nullptr;
  std::vector<Items> (*read_pieces)(const Arguments&) = nullptr;
  /// Unless it is given `axes`, its lists have an entry for every axis.
  bool covers_every_axis = false;
};

struct Parameter {
  std::string_view name;
  bool is_list = false;
  std::optional<std::string_view> fallback;
};

std::span<const Dialect> all_dialects();
/// Throws InputError, with the closest names.
const Dialect& find_dialect(std::string_view name);
std::vector<Parameter> parameters_of(const Dialect& dialect);

std::span<const Dialect> onnx_dialects();
std::span<const Dialect> tensorflow_dialects();
std::span<const Dialect> torch_dialects();
std::span<const Dialect> paddle_dialects();
std::span<const Dialect> tvm_dialects();
std::span<const Dialect> tract_dialects();
std::span<const Dialect> openvino_dialects();
std::span<const Dialect> stablehlo_dialects();
std::span<const Dialect> tensorrt_dialects();

/// Relay's text form, one line for each operator.
Slice from_relay_text(std::string_view source, Symbols& symbols);
std::string to_relay_text(std::span<const Operation> operations);

// Reading.

/// One item for each of the named lists' entries.
Items items_by_axis(const Arguments& arguments, std::string_view starts, std::string_view stops, std::string_view steps,
                    std::string_view axes, SliceItem::Reader reader = nullptr);
Window read_with_onnx_clamp(const SliceItem& item, Dim size, Validity& validity);
/// As NumPy, but a stop behind the start is an error.
Window read_not_reversed(const SliceItem& item, Dim size, Validity& validity);
/// The item's stop is a count. Nothing wraps or clamps, and every element must exist.
Window read_counted(const SliceItem& item, Dim size, Validity& validity);
/// A piece of a split: the item's start and stop, which must lie in the axis.
Window read_piece(const SliceItem& item, Dim size, Validity& validity);
/// For an axis that is sliced and then dropped.
Window require_one_element(const Window& window, Validity& validity);
/// Checks that a number of pieces is a positive number.
std::size_t piece_count(std::string_view what, Dim count);
/// Pieces of these lengths, which must add up to the axis.
std::vector<Items> pieces_of_lengths(const List& lengths, std::int64_t axis);

struct Masks {
  static constexpr std::size_t kBits = 64;

  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t ellipsis = 0;
  std::uint64_t new_axis = 0;
  std::uint64_t shrink_axis = 0;
};
/// Bit i describes entry i of the lists, not axis i. An ellipsis beats a new axis, which beats a shrink.
Items items_by_masks(const List& begin, const List& end, const List& strides, const Masks& masks,
                     SliceItem::Reader reader = nullptr);

}  // namespace slicewise::dialects
