#include "infer/shape_text.h"

#include <array>
#include <map>
#include <optional>

#include "platform/glob.h"
#include "slice/dims_text.h"
#include "support/containers.h"
#include "support/text.h"

namespace slicewise {
namespace {

constexpr std::string_view kSeparators = ",; \t\r\n";

// More names than this would bury the message that lists them.
constexpr std::size_t kMostNamesShown = 8;

struct Label {
  std::vector<std::size_t> indices;
  std::size_t length = 0;  // With its quotes, and its ':' or '='.
  bool is_wildcard = false;
};

// The longest pattern that `rest` starts with, followed by ':' or '=', that matches some name.
std::optional<Label> wildcard_at(std::string_view rest, std::span<const std::string_view> names) {
  const std::string_view word = rest.substr(0, rest.find_first_of(kSeparators));
  for (std::size_t mark = word.size(); mark-- > 0;) {
    if (word[mark] != ':' && word[mark] != '=') continue;
    std::string_view pattern = word.substr(0, mark);
    if (pattern.size() > 1 && (pattern[0] == '\'' || pattern[0] == '"')) pattern = pattern.substr(1, mark - 2);
    Label label{{}, mark + 1, true};
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (matches_wildcard(pattern, names[i])) label.indices.push_back(i);
    }
    if (!label.indices.empty()) return label;
  }
  return std::nullopt;
}

// The longest name that `rest` starts with, followed by ':' or '='.
std::optional<Label> label_at(std::string_view rest, std::span<const std::string_view> names) {
  const std::size_t quotes = rest.starts_with('\'') || rest.starts_with('"') ? 1 : 0;
  std::optional<Label> best;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!rest.substr(quotes).starts_with(names[i])) continue;
    const std::size_t mark = rest.find_first_not_of(' ', names[i].size() + 2 * quotes);
    const bool is_labelled = mark != std::string_view::npos && (rest[mark] == ':' || rest[mark] == '=');
    if (is_labelled && (!best || mark + 1 > best->length)) best = Label{{i}, mark + 1};
  }
  return best ? best : wildcard_at(rest, names);
}

[[noreturn]] void refuse_name(std::string_view spec, std::span<const std::string_view> names, std::string_view what) {
  const std::size_t mark = spec.find_last_of(":=");
  if (mark == std::string_view::npos) fail("{} does not say which {} it is for; write NAME:DIMS", quote(spec), what);
  std::string_view name = trim(spec.substr(0, mark));
  name = name.substr(name.find_last_of(",; ") + 1);
  const std::string close = suggest(name, names);
  const auto listed = names.first(std::min(names.size(), kMostNamesShown));
  fail("the model has no {} {}{}", what, quote(name),
       close.empty() ? text("; it has {}", join(listed, ", ", quote)) : close);
}

// "a=1 b=n + 1" as "a=1" and "b=n + 1": a setting starts with the word before its mark.
void split_at_spaces(std::string_view rest, std::vector<std::string_view>& parts) {
  const char sign = rest.find('=') != std::string_view::npos ? '=' : ':';
  while (true) {
    const std::size_t first = rest.find(sign);
    const std::size_t second = first == std::string_view::npos ? first : rest.find(sign, first + 1);
    if (second == std::string_view::npos) break;
    const std::size_t space = trim(rest.substr(0, second)).find_last_of(kSeparators);
    if (space == std::string_view::npos || space < first) break;
    parts.push_back(trim(rest.substr(0, space)));
    rest = trim(rest.substr(space + 1));
  }
  parts.push_back(rest);
}

}  // namespace

std::vector<NamedShape> read_named_shapes(std::span<const std::string_view> specs,
                                          std::span<const std::string_view> names, std::string_view what) {
  std::vector<std::pair<Label, std::vector<std::string_view>>> given;
  for (const std::string_view spec : specs) {
    for (std::string_view rest = trim(spec); !rest.empty();) {
      auto label = label_at(rest, names);
      if (!label && names.size() == 1) label = Label{{0}, 0};
      if (!label) refuse_name(rest.substr(0, rest.find_first_of(",; ", rest.find_first_of(":="))), names, what);
      const auto starts_label = [&](std::size_t at) {
        return at > 0 && kSeparators.find(rest[at - 1]) != std::string_view::npos && label_at(rest.substr(at), names);
      };
      std::size_t end = label->length;
      while (end < rest.size() && !starts_label(end)) ++end;
      std::string_view dims = rest.substr(label->length, end - label->length);
      dims = dims.substr(0, dims.find_last_not_of(kSeparators) + 1);
      if (dims.find(':') != std::string_view::npos) refuse_name(rest.substr(0, end), names, what);
      given.emplace_back(*label, split_dims(dims));
      rest.remove_prefix(end);
    }
  }
  std::ranges::stable_sort(given, {}, [](const auto& each) { return each.first.is_wildcard; });
  std::vector<NamedShape> shapes;
  std::map<std::size_t, std::size_t> first_given;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto& [label, dims] = given[i];
    for (const std::size_t index : label.indices) {
      const auto [entry, is_new] = first_given.try_emplace(index, i);
      const auto& [earlier, earlier_dims] = given[entry->second];
      if (is_new) shapes.push_back({index, dims});
      if (earlier.is_wildcard == label.is_wildcard && earlier_dims != dims) {
        fail("{} {} is given two shapes, [{}] and [{}]", what, quote(names[index]), printable(join(earlier_dims)),
             printable(join(dims)));
      }
    }
  }
  return shapes;
}

std::vector<std::pair<std::string_view, std::string_view>> read_settings(std::span<const std::string_view> specs) {
  std::vector<std::pair<std::string_view, std::string_view>> settings;
  for (const std::string_view spec : specs) {
    std::vector<std::string_view> parts;
    for (const std::string_view list : split_outside_brackets(spec, ';')) {
      for (const std::string_view part : split_outside_brackets(list, ',')) split_at_spaces(part, parts);
    }
    if (parts.size() > 1 && parts.back().empty()) parts.pop_back();
    for (const std::string_view part : parts) {
      const std::size_t mark = part.find_last_of("=:");
      if (mark == std::string_view::npos) fail("{} sets nothing; write NAME=SIZE", quote(part));
      const std::pair setting(trim(part.substr(0, mark)), trim(part.substr(mark + 1)));
      for (const auto& [name, value] : settings) {
        if (name == setting.first && value != setting.second)
          fail("{} is set to both {} and {}", quote(name), quote(value), quote(setting.second));
      }
      settings.push_back(setting);
    }
  }
  return settings;
}

bool matches_wildcard(std::string_view pattern, std::string_view name) {
  return pattern.find('*') != std::string_view::npos && platform::matches_glob(pattern, name);
}

bool is_nameless(std::string_view dim) { return contains(std::array{"", "?", "None", "-1"}, dim); }

}  // namespace slicewise
