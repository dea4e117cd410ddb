#include "infer/inputs.h"

#include "dim/text/parse.h"
#include "dim/text/print.h"
#include "infer/inputs.h"

namespace slicewise {
namespace {

// Every tensor repeats the names of its dims.
constexpr std::size_t kLongestName = 1024;
// More names than this would bury the message that lists them.
constexpr std::size_t kMostListedNames = 12;
// From this IR version on, an initializer that is also an input is a default that the caller may override.
constexpr std::int64_t kOverridableInitializers = 4;

std::vector<std::string_view> names_of(const Model& model, std::span<const Port> ports) {
  std::vector<std::string_view> names;
  for (const Port& port : ports) names.push_back(model[port.value].name);
  return names;
}

std::span<const Extent> stored_shape(const Value& value) {
  return value.declared != nullptr ? value.declared->type.shape.value_or(std::span<const Extent>())
                                   : std::span<const Extent>();
}

std::string as_identifier(std::string_view name) {
  constexpr std::size_t kLongest = 48;  // The name appears in every formula that uses it.
  std::string word;
  for (const unsigned char c : name.substr(0, kLongest)) {
    const bool is_plain = c < 0x80 && std::isalnum(c) != 0;
    if (is_plain) {
      word += static_cast<char>(c);
    } else if (!word.empty() && word.back() != '_') {
      word += '_';
    }
  }
  if (word.ends_with('_')) word.pop_back();
  if (is_identifier(word)) return word;
  return word.empty() ? "dim" : "dim_" + word;
}

// Replaces each setting such as "past_*=0" by one for every name that it matches and that is not set in full.
void expand_wildcards(std::vector<std::pair<std::string_view, std::string_view>>& settings,
                      const HashSet<std::string_view>& names) {
  const auto given = std::exchange(settings, {});
  for (const auto& [pattern, value] : given) {
    bool matches = false;
    for (const std::string_view name : names) {
      if (names.contains(pattern) || !matches_wildcard(pattern, name)) continue;
      matches = true;
      if (contains(std::views::keys(given), name)) continue;
      for (const auto& [earlier, other] : settings) {
        if (earlier == name && other != value)
          fail("{} is set to both {} and {}", quote(name), quote(other), quote(value));
      }
      settings.emplace_back(name, value);
    }
    if (!matches) settings.emplace_back(pattern, value);
  }
}

}  // namespace

void Interface::bind() {
  Model& model = model_;
  const bool is_main = &root_ == model.main;
  if (is_main && options_.constant_initializers && model.ir_version >= kOverridableInitializers) {
    std::erase_if(root_.inputs, [&](const Port& port) {
      Value& value = model[port.value];
      if (value.initializer == nullptr) return false;
      value.is_input = false;
      value.declared = nullptr;
      return true;
    });
  }
  declare_names();
  if (is_main) read_overrides();
  for (const Port& input : root_.inputs) bind_input(input.value);
  if (!is_main) return;
  find_stale_values();
  std::vector<Assumption> conditions = list_assumptions();
  std::erase_if(conditions, [&](const Assumption& each) { return read_statement(each); });
  for (const Assumption& condition : conditions) assume(condition);
  assume_non_empty();
}

// With typographic signs made plain, except within the model's own names.
std::vector<std::string_view> Interface::as_typed(std::span<const std::string> texts) {
  if (texts.empty()) return {};
  std::vector<std::string_view> kept(names_.begin(), names_.end());
  for (const auto* ports : {&root_.inputs, &root_.outputs})
    std::ranges::copy(names_of(model_, *ports), std::back_inserter(kept));
  std::erase_if(kept, [](std::string_view name) { return plain_signs(name) == name; });
  std::ranges::sort(kept, std::greater(), &std::string_view::size);
  std::vector<std::string_view> typed;
  for (const std::string_view source : texts) {
    std::string plain;
    std::size_t done = 0;
    for (std::size_t at = 0; at < source.size(); ++at) {
      const auto name =
          std::ranges::find_if(kept, [&](std::string_view each) { return source.substr(at).starts_with(each); });
      if (at < done || name == kept.end()) continue;
      plain += plain_signs(source.substr(done, at - done));
      plain += *name;
      done = at + name->size();
    }
    typed.push_back(knowledge_.arena().copy_text(plain + plain_signs(source.substr(done))));
  }
  return typed;
}

void Interface::declare_names() {
  for (const Port& input : root_.inputs) {
    for (const Extent& extent : stored_shape(model_[input.value])) {
      if (extent.name.size() > kLongestName)
        fail("the input dim {} has a name of more than {} bytes", quote(extent.name), kLongestName);
      if (!is_nameless(extent.name)) names_.insert(extent.name);
    }
  }
}

// The names in a new shape are symbols in their own right.
void Interface::declare_names_in(std::string_view dim) {
  if (is_nameless(dim) || names_.contains(dim)) return;
  for (const std::string_view name : names_in(dim)) {
    if (!is_input_name(name)) names_.insert(name);
  }
}

bool Interface::is_input_name(std::string_view name) const {
  return names_.contains(name) || settings_.contains(name) || knowledge_.context().find_symbol(name);
}

void Interface::read_overrides() {
  const Options& options = options_;
  const Model& model = model_;
  const auto inputs = read_named_shapes(as_typed(options.input_shapes), names_of(model, root_.inputs), "input");
  const auto outputs = read_named_shapes(as_typed(options.output_shapes), names_of(model, root_.outputs), "output");
  // A stored name takes what stands in its place, so that other inputs with that name follow.
  std::map<std::string_view, std::string_view> implied;
  std::map<std::string_view, ValueId> implied_by;
  for (const auto& [index, dims] : inputs) {
    const ValueId id = root_.inputs[index].value;
    if (dims.size() > kMaxRank) fail("a shape may have at most {} dims", kMaxRank);
    input_shapes_[id] = dims;
    const auto stored = stored_shape(model[id]);
    for (std::size_t i = 0; stored.size() == dims.size() && i < dims.size(); ++i) {
      const std::string_view name = stored[i].name;
      if (is_nameless(name) || is_nameless(dims[i])) continue;
      const std::string_view meaning = implied.try_emplace(name, dims[i]).first->second;
      const ValueId first = implied_by.try_emplace(name, id).first->second;
      if (meaning == dims[i]) continue;
      conflicts_.try_emplace(name,
                             text("{} is {} in the shape of {}, but {} in that of {}", quote(name), quote(meaning),
                                  quote(model[first].name), quote(dims[i]), quote(model[id].name)));
    }
  }
  for (const auto* shapes : {&inputs, &outputs}) {
    for (const NamedShape& shape : *shapes) {
      for (const std::string_view dim : shape.dims) {
        if (is_nameless(dim)) continue;
        // A stored name that a new shape uses stands for itself.
        for (const std::string_view name : names_.contains(dim) ? std::vector{dim} : names_in(dim)) {
          implied.erase(name);
          conflicts_.erase(name);
        }
        declare_names_in(dim);
      }
    }
  }

  auto settings = read_settings(as_typed(options.set));
  expand_wildcards(settings, names_);
  settings_ = implied;
  for (const auto& [name, value] : settings) {
    if (conflicts_.contains(name)) fail("{}", conflicts_[name]);
    if (implied.contains(name) && implied[name] != value) {
      fail("{} is set to {}, but the shape of {} makes it {}", quote(name), quote(value),
           quote(model[implied_by[name]].name), quote(implied[name]));
    }
    settings_[name] = value;
  }
  // Aliases are made in the order of the inputs, so a setting can name one only after a dry run.
  if (!std::ranges::all_of(settings, [&](const auto& setting) { return names_.contains(setting.first); })) {
    const Override unset(settings_, {});
    for (const Port& input : root_.inputs) bind_input(input.value);
    for (const auto& [name, value] : settings) resolve(name);
  }
  for (const auto& [index, dims] : outputs) {
    Dims& shape = output_shapes_[root_.outputs[index].value].dims;
    for (const std::string_view dim : dims)
      shape.push_back(is_nameless(dim) ? Dim::unknown() : read_dim(dim, kAbsent, 0));
  }
}

// Stored shapes hold for every input that fits the stored inputs, so fixing a named or nameless dim keeps them true.
void Interface::find_stale_values() {
  const Model& model = model_;
  for (const auto& [id, dims] : input_shapes_) {
    if (model[id].declared == nullptr || !model[id].declared->type.shape) continue;
    const auto stored = stored_shape(model[id]);
    const Shape shape = declared_[id].shape;
    bool fits = stored.size() == shape.size();
    for (std::size_t i = 0; fits && i < shape.size(); ++i) {
      const auto& [size, name] = stored[i];
      if (size >= 0) {
        fits = shape[i] == Dim(size);
      } else if (!is_nameless(name) && !is_nameless(dims[i])) {
        fits = dims[i] == name || (!conflicts_.contains(name) && settings_.contains(name));
      }
    }
    if (!fits) stale_.insert(id);
  }
  if (stale_.empty()) return;
  for (const Node* node : root_.nodes) {
    bool reads_stale = false;
    for_each_use(*node, [&](ValueId id) { reads_stale |= stale_.contains(id); });
    if (reads_stale) stale_.insert(node->outputs.begin(), node->outputs.end());
  }
}

bool Interface::is_stale(ValueId id) const {
  // Values are not followed into subgraphs and functions.
  return !stale_.empty() && (model_[id].graph != &root_ || stale_.contains(id));
}

Dim Interface::resolve(std::string_view name) {
  if (const auto conflict = conflicts_.find(name); conflict != conflicts_.end()) fail("{}", conflict->second);
  if (const auto setting = settings_.find(name); setting != settings_.end()) {
    if (contains(resolving_, name)) fail("{} is set in terms of itself", quote(name));
    resolving_.push_back(name);
    const Dim value = parse_dim(setting->second, [&](std::string_view inner) { return resolve(inner); });
    resolving_.pop_back();
    if (value.is_constant() && !kSizes.contains(value.offset()))
      fail("{} is set to {}, which is no size", quote(name), value);
    return value;
  }
  if (names_.contains(name)) return knowledge_.context().symbol(name, kSizes);
  if (const auto alias = knowledge_.context().find_symbol(name)) return *alias;
  std::vector<std::string_view> known(names_.begin(), names_.end());
  for (const Alias& alias : aliases_) known.push_back(knowledge_.context().info(*as_atom(alias.symbol)).name);
  std::ranges::sort(known);
  const std::string close = suggest(name, known);
  known.resize(std::min(known.size(), kMostListedNames));
  const std::string listed =
      known.empty() ? "; all of its dims are numbers" : text("; it has {}", join(known, ", ", quote));
  fail("the model has no input dim {}{}", quote(name), close.empty() ? listed : close);
}

Dim Interface::alias_for(std::string_view declared_name, ValueId input, std::size_t axis) {
  const std::string_view key =
      declared_name.empty() ? knowledge_.arena().copy_text(text("\n{} {}", input, axis)) : declared_name;
  auto [entry, is_new] = aliased_.try_emplace(key);
  if (is_new) {
    const std::string stem =
        declared_name.empty() ? text("{}_{}", as_identifier(model_[input].name), axis) : as_identifier(declared_name);
    std::string name = stem;
    // The count of aliases is a suffix that few others can have taken.
    for (std::size_t n = aliases_.size(); names_.contains(name) || knowledge_.context().find_symbol(name); ++n)
      name = text("{}_{}", stem, n);
    entry->second = knowledge_.context().symbol(name, kSizes);
    aliases_.push_back({entry->second, declared_name, input, axis});
  }
  const Dim symbol = entry->second;
  return resolve(knowledge_.context().info(*as_atom(symbol)).name);
}

Dim Interface::named_dim(std::string_view name, ValueId input, std::size_t axis) {
  if (is_nameless(name)) return alias_for({}, input, axis);
  return is_identifier(name) || settings_.contains(name) ? resolve(name) : alias_for(name, input, axis);
}

Dim Interface::read_dim(std::string_view source, ValueId input, std::size_t axis) {
  if (is_nameless(source) || names_.contains(source)) return named_dim(source, input, axis);
  const Dim dim = parse_dim(source, [&](std::string_view name) { return named_dim(name, input, axis); });
  if (dim.is_constant() && !kSizes.contains(dim.offset())) fail("{} is no size: sizes go from 0 to {}", dim, kMaxSize);
  if (!knowledge_.facts().assume({at_least(dim, 0)}, kAssumed)) fail("{} is no size: it is negative", dim);
  return dim;
}

void Interface::bind_input(ValueId id) {
  const Value& value = model_[id];
  const ValueType type = value.declared != nullptr ? value.declared->type : ValueType();
  Tensor tensor{.dtype = type.dtype, .container = type.container, .key = type.key};
  const auto stated = input_shapes_.find(id);
  Dims shape;
  if (stated != input_shapes_.end()) {
    const auto stored = stored_shape(value);
    for (const std::string_view dim : stated->second) {
      const std::size_t axis = shape.size();
      // A dim that is left open keeps its name, and so its ties to other inputs.
      const bool keeps_name = is_nameless(dim) && stored.size() == stated->second.size();
      shape.push_back(keeps_name ? named_dim(stored[axis].name, id, axis) : read_dim(dim, id, axis));
    }
  } else {
    // The items of a sequence may differ in a dim that has a name.
    for (const auto& [size, name] : stored_shape(value)) {
      shape.push_back(size >= 0 ? size : (tensor.is_sequence() ? Dim::unknown() : named_dim(name, id, shape.size())));
    }
  }
  tensor.ranked = stated != input_shapes_.end() || type.shape.has_value();
  tensor.shape = knowledge_.arena().copy<Dim>(shape);
  tensor.cause = {id,
                  !tensor.ranked || tensor.dtype == DType::Undefined ? Reason::NoDeclaredShape : Reason::InputValue};
  if (value.initializer != nullptr) {
    const Tensor stored = knowledge_.load(*value.initializer, id);
    if (model_.ir_version < kOverridableInitializers) {
      tensor = stored;
    } else {
      tensor.cause.reason = Reason::Overridable;
      tensor.dtype = stored.dtype;
    }
  }
  declare(id, tensor);
}

void Interface::declare(ValueId input, const Tensor& tensor) {
  declared_[input] = tensor;
  knowledge_.define(input, tensor);
}

void Interface::give_rank(ValueId input, std::size_t rank) {
  Dims shape;
  for (std::size_t axis = 0; axis < rank; ++axis) shape.push_back(alias_for({}, input, axis));
  Tensor tensor = declared_[input];
  tensor.ranked = true;
  tensor.shape = knowledge_.arena().copy<Dim>(shape);
  tensor.cause.reason = Reason::InputValue;
  declare(input, tensor);
}

Tensor Interface::from_stored_type(const ValueType& type) {
  Dims shape;
  for (const auto& [size, name] : type.shape.value_or(std::span<const Extent>())) {
    shape.push_back(size >= 0 ? size : Dim::unknown());
    if (size >= 0 || is_nameless(name)) continue;
    bool is_known = true;
    const auto lookup = [&](std::string_view word) {
      is_known &= names_.contains(word) || knowledge_.context().find_symbol(word);
      return is_known ? named_dim(word, kAbsent, 0) : 1;
    };
    try {
      const Dim dim = names_.contains(name) ? lookup(name) : parse_dim(name, lookup);
      if (is_known && !proves(less(dim, 0))) shape.back() = dim;
    } catch (const InputError&) {
      continue;  // Just a name, then.
    }
  }
  return {.dtype = type.dtype,
          .container = type.container,
          .key = type.key,
          .ranked = type.shape.has_value(),
          .shape = knowledge_.arena().copy<Dim>(shape)};
}

}  // namespace slicewise
