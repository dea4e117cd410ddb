// NumPy keys and dialects' arguments, as text.
#include "slice/key_text.h"

#include "dim/algebra/context.h"
#include "dim/text/parse.h"
#include "dim/text/print.h"
#include "slice/resolve.h"

namespace slicewise {
namespace {

SliceItem parse_item(std::string_view source, Symbols& symbols) {
  if (source == "..." || source == "Ellipsis") return SliceItem::ellipsis();
  if (source == "None" || source == "newaxis" || source.ends_with(".newaxis")) return SliceItem::new_axis();
  if (source == "True" || source == "False" || source.starts_with('['))
    fail("{} is an advanced index; a slice takes integers, ranges, '...' and None", quote(source));
  const auto parts = split_outside_brackets(source, ':');
  if (parts.size() == 1) return SliceItem::index(parse_bound(source, symbols));
  if (parts.size() > 3) fail("{} has more than two colons", quote(source));
  const auto bound = [&](std::size_t i) {
    return i < parts.size() && !parts[i].empty() && parts[i] != "None" ? std::optional(parse_bound(parts[i], symbols))
                                                                       : std::nullopt;
  };
  return SliceItem::range(bound(0), bound(1), bound(2).value_or(1));
}

std::string show_item(const SliceItem& item) {
  const auto bound = [](const std::optional<Dim>& dim) { return dim ? to_string(*dim) : ""; };
  switch (item.kind) {
    case SliceItem::Kind::Ellipsis: return "...";
    case SliceItem::Kind::NewAxis: return item.stop ? text("None[:{}]", *item.stop) : "None";
    case SliceItem::Kind::Index: return bound(item.start);
    default:
      return text("{}:{}{}", bound(item.start), bound(item.stop), item.step == 1 ? "" : ":" + to_string(item.step));
  }
}

Argument::Value parse_value(std::string_view source, Symbols& symbols) {
  if (source == "None") return {};
  if (source.size() > 1 && (source[0] == '"' || source[0] == '\''))
    return std::string(source.substr(1, source.size() - 2));
  const std::string_view inner = strip_brackets(source);
  auto parts = split_outside_brackets(inner, ',');
  if (!source.starts_with('[') && parts.size() == 1 && !inner.empty()) return parse_bound(source, symbols);
  if (parts.back().empty()) parts.pop_back();
  std::vector<Dim> list;
  for (const std::string_view part : parts) list.push_back(parse_bound(part, symbols));
  return list;
}

}  // namespace

Dim parse_bound(std::string_view source, Symbols& symbols) {
  if (source.ends_with("i64") && source.find_first_not_of("-0123456789") == source.size() - 3) source.remove_suffix(3);
  return parse_dim(source, [&](std::string_view name) -> Dim {
    if (name == "INT64_MAX" || name == "INT64_MIN") return name == "INT64_MAX" ? kInt64Max : kInt64Min;
    if (name == "INT32_MAX" || name == "INT32_MIN") return name == "INT32_MAX" ? kMaxSize : -kMaxSize - 1;
    return symbols.integer(name);
  });
}

Slice Slice::parse(std::string_view key, Symbols& symbols) {
  const std::string plain = plain_signs(key);
  std::string_view list = trim(plain);
  // As in "x[1:]" or "np.s_[1:]".
  const std::size_t opening = list.find('[');
  if (opening != std::string_view::npos && list.ends_with(']') && list.find_first_of(",:") > opening)
    list.remove_prefix(opening);
  auto parts = split_outside_brackets(strip_brackets(list), ',');
  if (parts.back().empty()) parts.pop_back();
  std::vector<SliceItem> items;
  for (const std::string_view part : parts) {
    if (part.empty()) fail("the slice {} has an empty item", quote(key));
    items.push_back(parse_item(part, symbols));
  }
  return items;
}

std::vector<Argument> parse_arguments(std::string_view source, Symbols& symbols) {
  std::string plain = plain_signs(source);
  for (std::size_t start = plain.find("/*"); start != std::string::npos; start = plain.find("/*")) {
    const std::size_t end = plain.find("*/", start + 2);
    plain.erase(start, end == std::string::npos ? end : end + 2 - start);
  }
  std::string_view list = trim(plain);
  if (list.ends_with(';')) list = trim(list.substr(0, list.size() - 1));
  // As in "Slice(starts=[1])" or "%1 = strided_slice(%0, begin=[1])".
  if (list.starts_with('%')) list = trim(list.substr(list.find('=') + 1));
  const std::size_t opening = list.find('(');
  if (opening != std::string_view::npos && list.ends_with(')') && list.find_first_of(",=[") > opening)
    list = strip_brackets(list.substr(opening));
  std::vector<Argument> arguments;
  for (const std::string_view part : split_outside_brackets(list, ',')) {
    if (part.empty() || part.starts_with('%')) continue;
    const std::string_view name = trim(part.substr(0, part.find('=')));
    const bool is_named = name.size() < part.size() && is_identifier(name);
    arguments.push_back({std::string(is_named ? name : ""),
                         parse_value(is_named ? trim(part.substr(part.find('=') + 1)) : part, symbols)});
  }
  return arguments;
}

std::string to_string(const Argument::Value& value) {
  if (const auto* dim = std::get_if<Dim>(&value)) return to_string(*dim);
  if (const auto* list = std::get_if<std::vector<Dim>>(&value)) return text("{}", Dims(*list));
  const auto* word = std::get_if<std::string>(&value);
  return word != nullptr ? text("\"{}\"", printable(*word)) : "None";
}

std::string to_string(std::span<const Argument> arguments) {
  return join(arguments, ", ",
              [](const Argument& argument) { return text("{}={}", argument.name, to_string(argument.value)); });
}

std::string to_string(const Operation& operation) {
  return text("{}({})", operation.name, to_string(operation.arguments));
}

std::string to_string(const Slice& slice) {
  if (slice.source_ != nullptr) return to_string(*slice.source_);
  return slice.items_.empty() ? "..." : join(slice.items_, ", ", show_item);
}

void assume_for(Symbols& symbols, std::string_view source, std::span<const Dim> shape,
                std::span<const Slice* const> slices) {
  Dims dims(shape);
  for (const Slice* slice : slices) {
    for (const SliceItem& item : slice->items())
      dims.append(Dims{item.start.value_or(0), item.stop.value_or(0), item.step});
  }
  const Atoms present = symbols_in(dims);
  const std::string plain = plain_signs(source);
  for (const std::string_view part : split_outside_brackets(plain, ',')) {
    const Dim holds =
        parse_dim(part, [&](std::string_view name) { return prefer_sizes(symbols.integer(name), present); });
    if (!range(holds).within({0, 1}))
      fail("the assumption {} is no condition; write one such as 'n >= 2'", quote(part));
    if (!symbols.context().facts.assume({not_equal(holds, 0)}))
      fail("the assumption {} contradicts the others, or the sizes", quote(part));
  }
}

}  // namespace slicewise
