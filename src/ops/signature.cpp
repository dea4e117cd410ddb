#include "ops/signature.h"

#include <map>
#include <mutex>
#include <stdexcept>

#include "ops/operators.h"

namespace slicewise {
namespace {

using Types = std::vector<OperandType>;

constexpr auto kTypeGroups = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"floats", "float16 float32 float64"},
    {"signed", "int8 int16 int32 int64"},
    {"unsigned", "uint8 uint16 uint32 uint64"},
    {"integers", "signed unsigned"},
    {"numbers", "floats integers"},
    {"complex", "complex64 complex128"},
    {"basic", "numbers complex bool string"},
    {"float8s", "float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz"},
    {"float6s", "float6e2m3 float6e3m2"},
    {"int4s", "int4 uint4"},
    {"int2s", "int2 uint2"},
});

// A prefix comes before any shorter one that it starts with.
constexpr auto kContainers = std::to_array<std::pair<std::string_view, Container>>({
    {"optional/seq/", Container::OptionalSequence},
    {"optional/", Container::Optional},
    {"seq/map/", Container::SequenceOfMaps},
    {"seq/", Container::Sequence},
    {"map/", Container::Map},
});

constexpr auto kAttributeTypes = std::to_array<std::pair<std::string_view, AttributeType>>({
    {"float", AttributeType::Float},
    {"int", AttributeType::Int},
    {"string", AttributeType::String},
    {"tensor", AttributeType::Tensor},
    {"graph", AttributeType::Graph},
    {"floats", AttributeType::Floats},
    {"ints", AttributeType::Ints},
    {"strings", AttributeType::Strings},
    {"graphs", AttributeType::Graphs},
    {"sparse_tensor", AttributeType::SparseTensor},
    {"type", AttributeType::Type},
});

// The parts that are not blank.
std::vector<std::string_view> split(std::string_view source, std::string_view separators) {
  std::vector<std::string_view> parts;
  while (!source.empty()) {
    const std::size_t end = std::min(source.find_first_of(separators), source.size());
    if (const std::string_view part = trim(source.substr(0, end)); !part.empty()) parts.push_back(part);
    source.remove_prefix(std::min(end + 1, source.size()));
  }
  return parts;
}

// What comes before the separator and after it; all and nothing if it is missing.
std::pair<std::string_view, std::string_view> cut(std::string_view source, std::string_view separator) {
  const std::size_t at = source.find(separator);
  if (at == std::string_view::npos) return {trim(source), {}};
  return {trim(source.substr(0, at)), trim(source.substr(at + separator.size()))};
}

bool remove_prefix(std::string_view& source, std::string_view prefix) {
  if (!source.starts_with(prefix)) return false;
  source.remove_prefix(prefix.size());
  return true;
}

bool remove_suffix(std::string_view& source, std::string_view suffix) {
  if (!source.ends_with(suffix)) return false;
  source.remove_suffix(suffix.size());
  return true;
}

bool starts_with_digit(std::string_view source) { return source[0] >= '0' && source[0] <= '9'; }

DType parse_dtype(std::string_view name) {
  const auto found = std::ranges::find(dtypes::kTypes, name, &dtypes::Description::name);
  if (found == dtypes::kTypes.end()) fail<std::logic_error>("a signature names the unknown type '{}'", name);
  return to_dtype(found - dtypes::kTypes.begin());
}

void add_types(std::string_view words, OperandType outer, Types& types) {
  for (std::string_view word : split(words, " \n")) {
    OperandType type = outer;
    for (const auto& [prefix, container] : kContainers) {
      if (remove_prefix(word, prefix)) type.container = container;
    }
    if (const auto [key, element] = cut(word, "/"); !element.empty()) {
      type.key = parse_dtype(key);
      word = element;
    }
    const auto group = std::ranges::find_if(kTypeGroups, [&](const auto& each) { return each.first == word; });
    if (group != kTypeGroups.end()) {
      add_types(group->second, type, types);
    } else {
      type.dtype = parse_dtype(word);
      types.push_back(type);
    }
  }
}

AttributeSignature parse_attribute(std::string_view source) {
  auto [name, values] = cut(source, ":");
  AttributeSignature attribute;
  attribute.required = !remove_suffix(name, "?");
  attribute.name = name;
  if (contains(values, '|')) {
    attribute.type = starts_with_digit(values) ? AttributeType::Int : AttributeType::String;
    attribute.choices = split(values, "|");
    return attribute;
  }
  const auto [type, least] = cut(values, ">=");
  if (!least.empty()) attribute.least = std::stoll(std::string(least));
  for (const auto& [its_name, its_type] : kAttributeTypes) {
    if (its_name == type) attribute.type = its_type;
  }
  if (attribute.type == AttributeType::Undefined) fail<std::logic_error>("a signature has the attribute '{}'", source);
  return attribute;
}

// One version of an operator, as the clauses so far describe it.
class Draft {
 public:
  void apply(std::string_view clause) {
    if (clause == "removed") {
      *this = {};
      signature_.removed = true;
    } else if (remove_prefix(clause, "with ")) {
      for (const std::string_view attribute : split(clause, ",")) add_attribute(attribute);
    } else if (remove_prefix(clause, "without ")) {
      for (const std::string_view name : split(clause, ",")) remove_attribute(name);
    } else if (clause.find("->") != std::string_view::npos) {
      std::tie(inputs_, outputs_) = cut(clause, "->");
      signature_.removed = false;
    } else {
      auto [variable, words] = cut(clause, "=");
      const bool adds = remove_suffix(variable, "+");
      Types& types = variables_[trim(variable)];
      if (!adds) types.clear();
      add_types(words, {}, types);
    }
  }

  Signature finish(std::int64_t since) const {
    Signature signature = signature_;
    signature.since = since;
    for (const std::string_view input : split(inputs_, ",")) signature.inputs.list.push_back(parse_parameter(input));
    for (const std::string_view output : split(outputs_, ","))
      signature.outputs.list.push_back(parse_parameter(output));
    return signature;
  }

 private:
  void add_attribute(std::string_view source) {
    if (source == "...") {
      signature_.takes_other_attributes = true;
      return;
    }
    const AttributeSignature attribute = parse_attribute(source);
    remove_attribute(attribute.name);
    signature_.attributes.push_back(attribute);
  }

  void remove_attribute(std::string_view name) {
    if (name == "...") signature_.takes_other_attributes = false;
    std::erase_if(signature_.attributes, [&](const AttributeSignature& each) { return each.name == name; });
  }

  Parameter parse_parameter(std::string_view source) const {
    auto [name, type] = cut(source, ":");
    Parameter parameter;
    if (remove_suffix(name, "?")) parameter.count = Parameter::Count::Optional;
    if (remove_suffix(name, "*")) parameter.count = Parameter::Count::AnyNumber;
    if (remove_suffix(name, "+")) parameter.count = Parameter::Count::OneOrMore;
    parameter.name = name;
    const bool may_differ = remove_prefix(type, "any ");
    if (const auto variable = variables_.find(type); variable != variables_.end()) {
      parameter.types = variable->second;
      if (!may_differ) parameter.variable = type;
    } else {
      add_types(type, {}, parameter.types);
    }
    return parameter;
  }

  Signature signature_;
  std::string_view inputs_;
  std::string_view outputs_;
  std::map<std::string_view, Types> variables_;
};

std::vector<Signature> parse_versions(std::string_view source) {
  std::vector<Signature> versions;
  Draft draft;
  std::int64_t since = 0;
  for (std::string_view clause : split(source, ";")) {
    if (starts_with_digit(clause)) {
      if (since != 0) versions.push_back(draft.finish(since));
      const auto [opset, rest] = cut(clause, ":");
      since = std::stoll(std::string(opset));
      clause = rest;
    }
    draft.apply(clause);
  }
  versions.push_back(draft.finish(since));
  return versions;
}

struct Entry {
  std::string_view source;
  std::once_flag parsed;
  std::vector<Signature> versions;
};

// By domain and name.
using Index = std::map<std::pair<std::string_view, std::string_view>, Entry>;

Index index_rows() {
  Index index;
  for (const Family& family : all_families()) {
    for (const auto& [name, versions] : family.signatures) index[{family.domain, name}].source = versions;
  }
  return index;
}

}  // namespace

std::string to_string(const OperandType& type) {
  const std::string_view element = name_of(type.dtype);
  switch (type.container) {
    case Container::Sequence: return text("sequence of {}", element);
    case Container::Optional: return text("optional {}", element);
    case Container::OptionalSequence: return text("optional sequence of {}", element);
    case Container::Map: return text("map from {} to {}", name_of(type.key), element);
    case Container::SequenceOfMaps: return text("sequence of maps from {} to {}", name_of(type.key), element);
    default: return std::string(element);
  }
}

std::string_view name_of(AttributeType type) {
  const auto found = std::ranges::find_if(kAttributeTypes, [&](const auto& each) { return each.second == type; });
  return found != kAttributeTypes.end() ? found->first : "?";
}

const Parameter* Parameters::at(std::size_t i) const {
  if (i < list.size()) return &list[i];
  return !list.empty() && list.back().is_variadic() ? &list.back() : nullptr;
}

std::size_t Parameters::fewest() const {
  std::size_t fewest = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i].count == Parameter::Count::AnyNumber) fewest = i;
    if (list[i].count == Parameter::Count::One || list[i].count == Parameter::Count::OneOrMore) fewest = i + 1;
  }
  return fewest;
}

const AttributeSignature* Signature::attribute(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &AttributeSignature::name);
  return found != attributes.end() ? &*found : nullptr;
}

std::span<const Signature> signature_history(std::string_view domain, std::string_view name) {
  static Index index = index_rows();
  const auto found = index.find({domain, name});
  if (found == index.end()) return {};
  Entry& entry = found->second;
  std::call_once(entry.parsed, [&] { entry.versions = parse_versions(entry.source); });
  return entry.versions;
}

const Signature* find_signature(std::string_view domain, std::string_view name, std::int64_t opset) {
  const Signature* current = nullptr;
  for (const Signature& version : signature_history(domain, name)) {
    if (version.since <= opset) current = &version;
  }
  return current != nullptr && !current->removed ? current : nullptr;
}

}  // namespace slicewise
