#include "analysis/keys.h"

#include "platform/glob.h"

namespace slicewise {

KeyedName read_keyed_name(const Model& model, std::string_view typed) {
  std::vector<std::string_view> names;
  std::vector<ValueId> ids;
  for_each_value(model, *model.main, [&](ValueId id) {
    names.push_back(model[id].name);
    ids.push_back(id);
  });
  KeyedName found;
  std::string_view name = contains(names, typed) ? typed : trim(typed);
  const std::size_t bracket = name.rfind('[');
  if (!contains(names, name) && name.ends_with(']') && bracket != std::string_view::npos) {
    found.key = plain_signs(name.substr(bracket + 1, name.size() - bracket - 2));
    name = trim(name.substr(0, bracket));
  }
  const bool is_glob = !contains(names, name);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (is_glob ? platform::matches_glob(name, names[i]) : names[i] == name) found.values.push_back(ids[i]);
  }
  if (found.values.empty()) fail("the main graph has no tensor {}{}", quote(name), suggest(name, names));
  return found;
}

Shape shape_to_slice(Inference& inference, ValueId id) {
  const Tensor tensor = inference.knowledge().current(id);
  const std::string name = quote(inference.result().model[id].name);
  if (!tensor.ranked || tensor.container != Container::Tensor)
    fail<ModelError>("{} is no tensor of a known rank, so it cannot be sliced", name);
  return tensor.shape;
}

Selection select_by_key(Inference& inference, ValueId id, std::string_view key) {
  return select_by_key(inference, id, key, shape_to_slice(inference, id));
}

Selection select_by_key(Inference& inference, ValueId id, std::string_view key, Shape shape) {
  const std::string name = quote(inference.result().model[id].name);
  Context& context = inference.knowledge().context();
  const auto as_size = [&](const Atom& atom) -> std::optional<Dim> {
    if (atom.kind != Kind::Symbol) return std::nullopt;
    const std::string& symbol = context.info(atom).name;
    if (const auto known = context.find_symbol(symbol)) return known;
    return context.symbol(symbol, {0, kMaxSize});
  };
  const auto bring = [&](Dim bound) { return simplify(transform(copy_into(context, bound), as_size)); };
  Symbols typed;
  const Slice parsed = Slice::parse(key, typed);
  std::vector<SliceItem> items(parsed.items().begin(), parsed.items().end());
  for (SliceItem& item : items) {
    if (item.start) item.start = bring(*item.start);
    if (item.stop) item.stop = bring(*item.stop);
    item.step = bring(item.step);
  }
  Selection selection = Slice(items).on(shape);
  for (const Condition& condition : selection.conditions) {
    if (!context.facts.assume({condition})) fail("the key [{}] fits no shape that {} can have", printable(key), name);
  }
  return selection;
}

}  // namespace slicewise
