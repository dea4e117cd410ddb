// Dependences and tilings, as text and as JSON.
#include "slicewise/tiles.h"

#include <nlohmann/json.hpp>

#include "render/layout.h"
#include "slicewise/dependence.h"
#include "slicewise/version.h"

namespace slicewise {
namespace {

using Record = nlohmann::ordered_json;

// All ASCII, so that no name can drive a terminal.
std::string one_line(const Record& record) { return record.dump(-1, ' ', true, Record::error_handler_t::replace); }

Record bound_record(Dim bound) { return bound.is_constant() ? Record(bound.offset()) : Record(to_string(bound)); }

std::string field_text(const ReceptiveField& field) {
  const std::string stride =
      field.upsampling == 1 ? text("{}", field.stride) : text("{}/{}", field.stride, field.upsampling);
  return text("size {}, stride {}, padding {}", field.size, stride, field.padding);
}

Record part_record(const InputPart& part) {
  Record record{{"key", part.key()}, {"axes", Record::array()}, {"receptive_fields", Record::array()}};
  for (const InputPart::Axis& axis : part.axes) {
    record["axes"].push_back({{"start", bound_record(axis.start)},
                              {"stop", bound_record(axis.stop)},
                              {"whole", axis.is_whole},
                              {"widened_by", axis.widened_by.empty() ? Record() : Record(axis.widened_by)}});
  }
  for (const ReceptiveField& field : part.fields) {
    record["receptive_fields"].push_back({{"axis", field.axis},
                                          {"tensor_axis", field.tensor_axis},
                                          {"size", field.size},
                                          {"stride", field.stride},
                                          {"upsampling", field.upsampling},
                                          {"padding", field.padding}});
  }
  return record;
}

Record keys_record(std::span<const Tiling::Whole> tensors, std::span<const Tile::Key> keys) {
  Record record = Record::object();
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    Record ranges = Record::array();
    for (const auto [start, stop] : keys[i]) ranges.push_back(Record::array({start, stop}));
    record[tensors[i].name] = std::move(ranges);
  }
  return record;
}

Record shapes_record(std::span<const Tiling::Whole> tensors) {
  Record record = Record::object();
  for (const auto& [name, shape] : tensors) record[name] = shape;
  return record;
}

}  // namespace

std::string InputPart::key() const {
  const auto show = [](const Axis& axis) {
    return axis.is_whole ? ":" : text("{}:{}", to_string(axis.start), to_string(axis.stop));
  };
  return text("[{}]", axes.empty() ? "..." : join(axes, ", ", show));
}

std::string to_text(const Dependence& dependence) {
  std::string out = text("{} reads{}\n", printable(dependence.subject), dependence.inputs.empty() ? " no input" : "");
  render::Rows fields;
  render::Rows wholes;
  for (const InputPart& part : dependence.inputs) {
    const std::string name = printable(part.name);
    out += text("  {}{}\n", name, part.key());
    if (part.has_default) continue;
    for (const ReceptiveField& field : part.fields)
      fields.emplace_back(text("{} axis {}", name, field.axis), field_text(field));
    for (std::size_t axis = 0; axis < part.axes.size(); ++axis) {
      if (!part.axes[axis].widened_by.empty())
        wholes.emplace_back(text("{} axis {}", name, axis), part.axes[axis].widened_by);
    }
  }
  render::Rows unread;
  for (const std::string& name : dependence.unread) unread.emplace_back(printable(name), "");
  return out + render::section("Receptive field", fields) + render::section("Read whole by", wholes) +
         render::section("Not read", unread);
}

std::string to_json(const Dependence& dependence) {
  Record inputs = Record::object();
  for (const InputPart& part : dependence.inputs) inputs[part.name] = part_record(part);
  return one_line(
      {{"version", version()}, {"subject", dependence.subject}, {"inputs", inputs}, {"unread", dependence.unread}});
}

std::string to_text(const Tiling& tiling) {
  render::Rows axes;
  for (const Tiling::Axis& axis : tiling.axes) {
    axes.emplace_back(printable(axis.name), text("{} in {} tiles of up to {}, overlap {}, aligned to {}", axis.size,
                                                 axis.count, axis.tile_size, axis.overlap, axis.alignment));
  }
  render::Rows outputs;
  for (const auto& [name, shape] : tiling.outputs)
    outputs.emplace_back(printable(name), to_string(std::vector<Dim>(shape.begin(), shape.end())));
  const std::string tiles = axes.empty() ? "1 tile\n" : render::section(text("{} tiles", tiling.tiles.size()), axes);
  return tiles + render::section("Outputs", outputs);
}

std::string to_json(const Tiling& tiling) {
  Record record{{"version", version()},
                {"inputs", shapes_record(tiling.inputs)},
                {"outputs", shapes_record(tiling.outputs)},
                {"axes", Record::array()},
                {"tiles", Record::array()}};
  for (const Tiling::Axis& axis : tiling.axes) {
    record["axes"].push_back({{"name", axis.name},
                              {"size", axis.size},
                              {"tile_size", axis.tile_size},
                              {"overlap", axis.overlap},
                              {"alignment", axis.alignment},
                              {"count", axis.count}});
  }
  for (const Tile& tile : tiling.tiles) {
    record["tiles"].push_back({{"source", keys_record(tiling.inputs, tile.source)},
                               {"keep", keys_record(tiling.outputs, tile.keep)},
                               {"target", keys_record(tiling.outputs, tile.target)}});
  }
  return one_line(record);
}

}  // namespace slicewise
