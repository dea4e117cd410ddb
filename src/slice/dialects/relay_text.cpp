// Relay's text form: "%1 = strided_slice(%0, begin=[0], end=[4], strides=[1], axes=None);".
#include "slice/dialects/dialect.h"

namespace slicewise::dialects {

Slice from_relay_text(std::string_view source, Symbols& symbols) {
  std::optional<Slice> sliced;
  Items items;
  std::vector<std::int64_t> inserted;
  // In this order the operators make one slice, whatever the rank.
  enum class Stage : std::uint8_t { Start, Sliced, Squeezed, Expanded };
  Stage stage = Stage::Start;
  for (const std::string_view line : split_outside_brackets(source, ';')) {
    if (line.empty()) continue;
    const auto calls = [&](std::string_view name) { return line.find(text("{}(", name)) != std::string_view::npos; };
    const auto arguments = parse_arguments(line, symbols);
    if (calls("strided_slice") && stage < Stage::Sliced) {
      stage = Stage::Sliced;
      sliced = Slice::from("relay", arguments);
      items.assign(sliced->items().begin(), sliced->items().end());
      for (std::size_t i = 0; i < items.size(); ++i) items[i].axis = items[i].axis.value_or(i);
    } else if (calls("squeeze") && stage < Stage::Squeezed && Arguments(arguments).has("axis")) {
      stage = Stage::Squeezed;
      for (const std::int64_t axis : Arguments(arguments).axes("axis", "axis")) {
        if (std::ranges::count(items, axis, &SliceItem::axis) == 0) items.push_back({.axis = axis});
        SliceItem& item = *std::ranges::find(items, axis, &SliceItem::axis);
        if (item.reader != nullptr && item.reader != read_not_reversed)
          fail("{} cannot follow slice_mode=\"size\"", quote(line));
        item.kind = SliceItem::Kind::Index;
        item.reader = [](const SliceItem& self, Dim size, Validity& validity) {
          return require_one_element(read_range(self, size), validity);
        };
      }
    } else if (calls("expand_dims") && Arguments(arguments).number("axis") >= 0) {
      stage = Stage::Expanded;
      const std::int64_t axis = Arguments(arguments).number("axis");
      const std::size_t count = piece_count("num_newaxis", Arguments(arguments).optional("num_newaxis").value_or(1));
      for (std::size_t i = 0; i < count; ++i) {
        for (std::int64_t& earlier : inserted) earlier += std::int64_t{earlier >= axis};
        inserted.push_back(axis);
      }
    } else {
      fail("cannot read {}: expected one strided_slice, then squeeze with its axes, then expand_dims", quote(line));
    }
  }
  for (const std::int64_t axis : inserted) items.push_back({.kind = SliceItem::Kind::NewAxis, .axis = axis});
  return stage == Stage::Sliced ? *sliced : Slice(items);
}

std::string to_relay_text(std::span<const Operation> operations) {
  std::size_t next = 0;
  return join(operations, "\n", [&](Operation operation) {
    // Relay prints the mode only if it is not the default, and before the axes.
    std::erase_if(operation.arguments,
                  [](const Argument& a) { return a.name == "slice_mode" && a.value == Argument::Value("end"); });
    if (operation.arguments.back().name == "slice_mode")
      std::swap(operation.arguments.back(), operation.arguments[operation.arguments.size() - 2]);
    ++next;
    return text("%{} = {}(%{}, {});", next, operation.name == "relay" ? "strided_slice" : operation.name, next - 1,
                to_string(operation.arguments));
  });
}

}  // namespace slicewise::dialects
