// Chooses the tiles in which a large input is run.
#pragma once

#include "infer/inference.h"
#include "slicewise/tiles.h"

namespace slicewise {

/// Throws InputError for shapes that the inputs cannot have, and ModelError if there is no exact tiling.
Tiling plan_tiles(Inference& inference, const TileOptions& options);

}  // namespace slicewise
