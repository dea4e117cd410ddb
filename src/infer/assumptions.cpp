// What the caller takes as given, and how a written model records it. A line of the record is one of:
//   sequence <= 512             a condition
//   shape('y') == [n, 10]       a stated output shape
//   shape('y')[1] == boxes      a name for a size that depends on values; values('k')[0] names an element
#include "infer/assumptions.h"

#include <charconv>

#include "dim/text/parse.h"
#include "dim/text/print.h"
#include "infer/inputs.h"
#include "slice/dims_text.h"

namespace slicewise {
namespace {

// Each costs proofs, and a file may hold any number.
constexpr std::size_t kMostAssumptions = 1000;
// Of the tensors that show one size. The outputs come first, and those no rewrite removes.
constexpr std::size_t kMostPlaces = 32;

// A tensor's name, without the characters that would end it or its line.
std::string escaped(std::string_view name) {
  constexpr std::string_view kSpecial = "'\\()[],";
  std::string safe;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = byte >= ' ' && byte <= '~' && kSpecial.find(c) == std::string_view::npos;
    safe += is_plain ? std::string(1, c) : text("\\x{:02x}", byte);
  }
  return safe;
}

// A line about a tensor.
struct Statement {
  bool is_element = false;
  std::string_view tensor;
  std::optional<std::size_t> index;
  std::string_view right;
};

std::optional<Statement> parse_statement(std::string_view source) {
  Statement statement{.is_element = source.starts_with("values('")};
  if (!statement.is_element && !source.starts_with("shape('")) return std::nullopt;
  const std::size_t opening = source.find('\'') + 1;
  const std::size_t closing = source.find("')", opening);
  const std::size_t sign = source.find("==", closing);
  if (sign == std::string_view::npos) return std::nullopt;
  statement.tensor = source.substr(opening, closing - opening);
  statement.right = trim(source.substr(sign + 2));
  const std::string_view digits = strip_brackets(source.substr(closing + 2, sign - closing - 2));
  if (digits.empty()) return statement.is_element ? std::nullopt : std::optional(statement);
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), statement.index.emplace());
  if (error != std::errc() || end != digits.end() || !is_identifier(statement.right)) return std::nullopt;
  return statement;
}

ValueId find_escaped(const Model& model, const Graph& graph, std::string_view name) {
  const bool is_verbatim = name.find('\\') == std::string_view::npos;
  ValueId found = kAbsent;
  for_each_value(model, graph, [&](ValueId id) {
    if (is_verbatim ? model[id].name == name : escaped(model[id].name) == name) found = id;
  });
  return found;
}

std::string to_line(const Model& model, const Place& place, std::string_view name) {
  return text("{}('{}')[{}] == {}", place.is_element ? "values" : "shape", escaped(model[place.value].name),
              place.index, name);
}

// The two names of "a == b" or "a = b".
std::optional<std::pair<std::string_view, std::string_view>> as_two_names(std::string_view source) {
  const std::size_t sign = source.find('=');
  if (sign == std::string_view::npos) return std::nullopt;
  const std::string_view left = trim(source.substr(0, sign));
  const std::string_view right = trim(source.substr(sign + (source.substr(sign).starts_with("==") ? 2 : 1)));
  if (!is_identifier(left) || !is_identifier(right)) return std::nullopt;
  return std::pair(left, right);
}

const SymbolInfo* find_unbacked(const Context& context, std::string_view name) {
  for (const SymbolInfo& symbol : context.symbols()) {
    if (symbol.atom->traits.unbacked && symbol.name == name) return &symbol;
  }
  return nullptr;
}

}  // namespace

void restrict_assumptions(Model& model, const std::function<bool(ValueId)>& keeps_tensor,
                          const std::function<bool(std::string_view)>& keeps_symbol) {
  for (auto& [key, record] : model.metadata) {
    if (key != kAssumptionsKey) continue;
    auto lines = split_outside_brackets(record, '\n');
    std::erase_if(lines, [&](std::string_view line) {
      const auto statement = parse_statement(line);
      if (!statement) return line.empty();
      const ValueId id = find_escaped(model, *model.main, statement->tensor);
      return id == kAbsent || !keeps_tensor(id);
    });
    HashSet<std::string_view> stated;
    for (const std::string_view line : lines) {
      const auto statement = parse_statement(line);
      if (!statement) continue;
      for (const std::string_view dim : split_dims(statement->right)) stated.insert(dim);
    }
    const auto is_known = [&](std::string_view name) { return stated.contains(name) || keeps_symbol(name); };
    std::erase_if(lines, [&](std::string_view line) {
      return !parse_statement(line) && !std::ranges::all_of(names_in(line), is_known);
    });
    record = model.arena.copy_text(join(lines, "\n"));
  }
}

void rename_in_assumptions(Model& model, const HashMap<ValueId, std::string_view>& names) {
  for (auto& [key, record] : model.metadata) {
    if (key != kAssumptionsKey) continue;
    std::vector<std::string> lines;
    for (const std::string_view old : split_outside_brackets(record, '\n')) {
      const auto statement = parse_statement(old);
      std::string line(old);
      if (statement) {
        const auto renamed = names.find(find_escaped(model, *model.main, statement->tensor));
        // An inner tensor loses its name to a port that takes it.
        const auto takes_its_name = [&](const auto& entry) { return escaped(entry.second) == statement->tensor; };
        if (renamed == names.end() && std::ranges::any_of(names, takes_its_name)) continue;
        if (renamed != names.end())
          line.replace(line.find('\'') + 1, statement->tensor.size(), escaped(renamed->second));
      }
      lines.push_back(line);
    }
    record = model.arena.copy_text(join(lines, "\n"));
  }
}

std::vector<Interface::Assumption> Interface::list_assumptions() {
  std::vector<Assumption> assumptions;
  const auto add = [&](std::string_view list, bool is_stored) {
    for (const std::string_view part : split_outside_brackets(list, ',')) assumptions.push_back({part, is_stored});
  };
  for (const auto& [key, lines] : model_.metadata) {
    for (const std::string_view line : split_outside_brackets(key == kAssumptionsKey ? lines : "", '\n')) {
      if (!line.empty()) add(line, true);
    }
  }
  for (const std::string_view list : as_typed(options_.assume)) add(list, false);
  const auto is_statement = [](const Assumption& each) { return parse_statement(each.source).has_value(); };
  if (static_cast<std::size_t>(std::ranges::count_if(assumptions, is_statement)) > kMostAssumptions)
    fail("the assumptions are too many or too complex");
  return assumptions;
}

// False if the assumption is not about a tensor.
bool Interface::read_statement(const Assumption& assumption) {
  const auto statement = parse_statement(assumption.source);
  if (!statement) return false;
  const ValueId id = find_escaped(model_, root_, statement->tensor);
  // A rewrite may have removed the tensor. To assume less is safe.
  if (id == kAbsent && assumption.is_stored) return true;
  if (id == kAbsent) fail("the model has no tensor {}", quote(statement->tensor));
  if (statement->index) {
    named_sizes_[statement->right].places.push_back({id, statement->is_element, *statement->index});
    return true;
  }
  Dims dims;
  for (const std::string_view dim : split_dims(statement->right)) {
    declare_names_in(dim);
    dims.push_back(is_nameless(dim) ? Dim::unknown() : read_dim(dim, kAbsent, 0));
  }
  if (dims.size() > kMaxRank) fail("a shape may have at most {} dims", kMaxRank);
  // One that is stated again is replaced.
  StatedShape& stated = output_shapes_.try_emplace(id, StatedShape{dims, assumption.is_stored}).first->second;
  stated.is_stored |= assumption.is_stored;
  return true;
}

void Interface::assume_non_empty() {
  const Options& options = options_;
  if (!options.non_empty && options.may_be_empty.empty()) return;
  HashSet<Dim> excused;
  const auto excuse = [&](std::string_view name) {
    const Dim dim = names_.contains(name) ? named_dim(name, kAbsent, 0) : resolve(name);
    const std::string opposite = text("{} >= 1", to_string(dim));
    if (contains(assumptions_, opposite)) fail("{} may be empty, but {} is assumed", quote(name), quote(opposite));
    excused.insert(dim);
  };
  std::vector<std::string_view> known(names_.begin(), names_.end());
  for (const Alias& alias : aliases_) known.push_back(knowledge_.context().info(*as_atom(alias.symbol)).name);
  for (const std::string_view list : as_typed(options.may_be_empty)) {
    for (const std::string_view pattern : split_outside_brackets(list, ',')) {
      std::vector<std::string_view> matches = known;
      std::erase_if(matches, [&](std::string_view name) { return !matches_wildcard(pattern, name); });
      if (matches.empty() || names_.contains(pattern)) matches = {pattern};
      std::ranges::for_each(matches, excuse);
    }
  }
  const auto is_excused = [&](const Atom* symbol) { return excused.contains(symbol->self); };
  HashSet<Dim> seen;
  for (const Port& input : root_.inputs) {
    for (const Dim dim : declared_[input.value].shape) {
      if (dim.is_unknown() || excused.contains(dim) || !seen.insert(dim).second) continue;
      if (std::ranges::all_of(symbols_of(dim), is_excused)) continue;
      const Condition filled = normalize(at_least(dim, 1));
      if (!knowledge_.facts().assume({filled}, kAssumed)) {
        fail("--non-empty assumes {}, but the assumptions make it 0: {}", to_string(filled), join(assumptions_));
      }
      if (!filled.constant()) push_unique(assumptions_, to_string(filled));
    }
  }
  if (assumptions_.size() > kMostAssumptions) fail("the assumptions are too many or too complex");
}

void Interface::assume(const Assumption& assumption) {
  const std::string_view source = assumption.source;
  const auto names = names_in(source);
  const bool is_about_inputs = std::ranges::all_of(names, [&](std::string_view name) { return is_input_name(name); });
  if (!is_about_inputs && !has_recorded_results_) {
    if (postponed_.size() > kMostAssumptions) fail("the assumptions are too many or too complex");
    return postponed_.push_back(assumption);
  }
  // Read apart from the facts, so that what is recorded does not lean on them.
  Symbols scratch;
  scratch.context().steps_left = knowledge_.context().steps_left;
  const auto size_named = [&](std::string_view name) {
    const auto found = named_sizes_.find(name);
    return found == named_sizes_.end() || is_input_name(name) ? nullptr : &found->second;
  };
  const Dim plain = parse_dim(source, [&](std::string_view name) {
    const NamedSize* size = size_named(name);
    if (size == nullptr) return copy_into(scratch.context(), resolve(name));
    return scratch.context().symbol(name, size->places[0].is_element ? Interval() : kNonNegative);
  });
  knowledge_.context().steps_left = scratch.context().steps_left;
  if (!range(plain).within({0, 1}))
    fail("the assumption {} is no condition; write one such as 'n <= 512'", quote(source));
  const Dim holds =
      is_about_inputs ? copy_into(knowledge_.context(), plain) : parse_dim(source, [&](std::string_view name) {
        const NamedSize* size = size_named(name);
        return size != nullptr ? size->dim : resolve(name);
      });
  if (!knowledge_.facts().assume({not_equal(holds, 0)}, kAssumed)) {
    fail("the {}assumption {} cannot hold together with {}", assumption.is_stored ? "model's stored " : "",
         quote(source), explain_conflict(assumption, plain));
  }
  if (knowledge_.context().steps_left < 0 || assumptions_.size() > kMostAssumptions)
    fail("the assumptions are too many or too complex");
  if (!plain.is_constant()) push_unique(assumptions_, to_string(normalize(not_equal(plain, 0))));
}

// The settings and earlier assumptions that share a name with one that cannot hold.
std::string Interface::explain_conflict(const Assumption& assumption, Dim plain) {
  std::vector<std::string> others;
  for (const std::string_view name : names_in(assumption.source)) {
    if (settings_.contains(name)) push_unique(others, quote(text("{}={}", name, settings_[name])));
  }
  const std::vector<std::string> own = symbol_names(plain);
  for (const std::string& line : assumptions_) {
    const auto is_shared = [&](std::string_view name) { return contains(own, name); };
    if (!parse_statement(line) && std::ranges::any_of(names_in(line), is_shared)) others.push_back(quote(line));
  }
  if (!others.empty()) return join(others, " and ");
  return has_recorded_results_ ? "the sizes that the model computes" : text("sizes from 0 to {}", kMaxSize);
}

std::vector<Place> Interface::places_of(Dim dim) const {
  std::vector<Place> places;
  HashSet<ValueId> seen;
  const Dim wanted = simplify(dim);
  const auto look_at = [&](ValueId id) {
    if (places.size() >= kMostPlaces || !seen.insert(id).second) return;
    const Tensor& tensor = knowledge_[id];
    const auto is_wanted = [&](Dim each) { return each == dim || (!each.is_constant() && simplify(each) == wanted); };
    for (std::size_t i = 0; tensor.container == Container::Tensor && i < tensor.shape.size(); ++i) {
      if (is_wanted(tensor.shape[i])) return places.push_back({id, false, i});
    }
    for (std::size_t i = 0; tensor.has_integers() && i < tensor.values.size(); ++i) {
      if (is_wanted(tensor.values[i])) return places.push_back({id, true, i});
    }
  };
  for (const Port& output : root_.outputs) look_at(output.value);
  for_each_value(model_, root_, look_at);
  return places;
}

// False if no unbacked symbol is called `symbol`.
bool Interface::name_size(std::string_view name, std::string_view symbol) {
  const SymbolInfo* found = find_unbacked(knowledge_.context(), symbol);
  if (found == nullptr) return false;
  const Dim dim = found->atom->self;
  const std::vector<Place> places = places_of(dim);
  if (places.empty()) fail("nothing can be assumed of {}, since no tensor of the main graph shows it", quote(symbol));
  named_sizes_[name] = {places, dim};
  return true;
}

// Gives unbacked symbols the names that the assumptions use. Another that has such a name makes way.
void Interface::rename_sizes() {
  Context& context = knowledge_.context();
  HashSet<const Atom*> renamed;
  for (const auto& [name, size] : named_sizes_) {
    const Atom* atom = as_atom(size.dim);
    if (atom == nullptr || knowledge_.unbacked(*atom) == nullptr || is_input_name(name)) continue;
    // Of two names for one symbol, the one that is not numbered, as ours are, is shown.
    const bool is_own = std::isdigit(static_cast<unsigned char>(name.back())) == 0;
    if (!renamed.insert(atom).second && !is_own) continue;
    std::string vacant = std::exchange(context.info(*atom).name, {});
    if (const SymbolInfo* other = find_unbacked(context, name)) {
      while (named_sizes_.contains(vacant) || is_input_name(vacant) || find_unbacked(context, vacant) != nullptr)
        vacant += '_';
      context.info(*other->atom).name = vacant;
    }
    context.info(*atom).name = name;
  }
}

void Interface::assume_postponed() {
  for (auto& [name, size] : named_sizes_) {
    for (const Place& place : size.places) {
      const Tensor& tensor = knowledge_[place.value];
      const bool is_readable = place.is_element ? tensor.has_integers() : tensor.container == Container::Tensor;
      const Shape dims = place.is_element ? tensor.values : tensor.shape;
      if (size.dim.is_unknown() && is_readable && place.index < dims.size()) size.dim = dims[place.index];
    }
    if (traits_of(size.dim).unbacked) size.places = places_of(size.dim);
  }
  std::erase_if(named_sizes_,
                [](const auto& entry) { return entry.second.dim.is_unknown() || entry.second.places.empty(); });
  rename_sizes();

  const auto is_known = [&](std::string_view name) { return is_input_name(name) || named_sizes_.contains(name); };
  const auto is_new = [&](std::string_view name) {
    return !is_known(name) && find_unbacked(knowledge_.context(), name) == nullptr;
  };
  // "boxes == nonzero_0" gives a name.
  std::erase_if(postponed_, [&](const Assumption& each) {
    const auto names = as_two_names(each.source);
    if (!names || each.is_stored) return false;
    const auto [left, right] = *names;
    return (is_new(left) && name_size(left, right)) || (is_new(right) && name_size(right, left));
  });
  for (const Assumption& each : postponed_) {
    for (const std::string_view name : names_in(each.source)) {
      if (!each.is_stored && !is_known(name)) name_size(name, name);
    }
  }
  rename_sizes();
  for (const auto& [name, size] : named_sizes_) {
    const std::string line = to_line(model_, size.places[0], name);
    if (is_input_name(name) && !knowledge_.facts().assume({equal(size.dim, resolve(name))}, kAssumed))
      fail("the assumption {} cannot hold: it is {}", quote(line), to_string(size.dim));
    assumptions_.push_back(line);
  }
  for (const Assumption& each : postponed_) {
    // What the model stored of a size that it no longer has is dropped.
    if (!each.is_stored || std::ranges::all_of(names_in(each.source), is_known)) assume(each);
  }
}

std::optional<std::string> Interface::state_outputs() {
  Facts& facts = knowledge_.facts();
  // Later passes lean on what this one learns, and a guess at a rank is taken back.
  const bool records = facts.depth() == 0 && !has_recorded_results_;
  if (records) {
    has_recorded_results_ = true;
    assume_postponed();
  }
  rename_sizes();
  for (const auto& [id, stated] : output_shapes_) {
    Tensor tensor = knowledge_.current(id);
    const std::string found = to_string(tensor);
    const Shape dims = stated.dims;
    bool agrees = !tensor.ranked || tensor.shape.size() == dims.size();
    bool is_proven = tensor.ranked;
    for (std::size_t i = 0; tensor.ranked && agrees && i < dims.size(); ++i) {
      is_proven = is_proven && (dims[i].is_unknown() || proves_equal(tensor.shape[i], dims[i]));
      agrees = facts.assume({equal(tensor.shape[i], dims[i])}, kAssumed);
    }
    const std::string_view name = model_[id].name;
    if (!agrees) {
      return text("output {} is {}, so it cannot be {}{}", quote(name), found, dims,
                  stated.is_stored ? " as the model's stored assumptions say" : "");
    }
    if (records && (!is_proven || stated.is_stored)) {
      const auto show = [](Dim dim) { return dim.is_unknown() ? "?" : to_string(dim); };
      assumptions_.push_back(text("shape('{}') == [{}]", escaped(name), join(dims, ", ", show)));
    }
    if (tensor.ranked) continue;
    tensor.ranked = true;
    tensor.shape = knowledge_.arena().copy<Dim>(dims);
    knowledge_.define(id, tensor);
  }
  return std::nullopt;
}

std::vector<std::string> Interface::lasting_assumptions() const {
  std::vector<std::string> lines = assumptions_;
  for (const auto& [name, size] : named_sizes_) {
    for (const Place& place : size.places) push_unique(lines, to_line(model_, place, name));
  }
  return lines;
}

}  // namespace slicewise
