// The signatures of the ai.onnx.ml operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"ArrayFeatureExtractor", "1: X: T, Y: int64 -> Z: T; T = float32 float64 int32 int64 string;"},
    {"Binarizer", "1: X: T -> Y: T; T = float32 float64 int32 int64; with threshold?: float;"},
    {"CastMap", R"(
       1: X: T1 -> Y: T2; T1 = map/int64/float32 map/int64/string; T2 = float32 int64 string;
          with cast_to?: TO_FLOAT|TO_STRING|TO_INT64, map_form?: DENSE|SPARSE, max_map?: int;)"},
    {"CategoryMapper", R"(
       1: X: T1 -> Y: T2; T1 = int64 string; T2 = int64 string;
          with cats_int64s?: ints, cats_strings?: strings, default_int64?: int, default_string?: string;)"},
    {"DictVectorizer", R"(
       1: X: T1 -> Y: T2;
          T1 = map/int64/float32 map/int64/float64 map/int64/string map/string/float32 map/string/float64
            map/string/int64; T2 = float32 float64 int64 string;
          with int64_vocabulary?: ints, string_vocabulary?: strings;)"},
    {"FeatureVectorizer", "1: X+: T1 -> Y: float32; T1 = float32 float64 int32 int64; with inputdimensions?: ints;"},
    {"Imputer", R"(
       1: X: T -> Y: T; T = float32 float64 int32 int64;
          with imputed_value_floats?: floats, imputed_value_int64s?: ints, replaced_value_float?: float,
            replaced_value_int64?: int;)"},
    {"LabelEncoder", R"(
       1: X: T1 -> Y: T2; T1 = int64 string; T2 = int64 string;
          with classes_strings?: strings, default_int64?: int, default_string?: string;
       2: T1 += float32; T2 += float32;
          with default_float?: float, keys_floats?: floats, keys_int64s?: ints, keys_strings?: strings,
            values_floats?: floats, values_int64s?: ints, values_strings?: strings; without classes_strings;
       4: T1 += float64 int16 int32; T2 += float64 int16 int32;
          with default_tensor?: tensor, keys_tensor?: tensor, values_tensor?: tensor;)"},
    {"LinearClassifier", R"(
       1: X: T1 -> Y: T2, Z: float32; T1 = float32 float64 int32 int64; T2 = int64 string;
          with classlabels_ints?: ints, classlabels_strings?: strings, coefficients: floats, intercepts?: floats,
            multi_class?: int, post_transform?: string;)"},
    {"LinearRegressor", R"(
       1: X: T -> Y: float32; T = float32 float64 int32 int64;
          with coefficients?: floats, intercepts?: floats, post_transform?: string, targets?: int;)"},
    {"Normalizer", "1: X: T -> Y: float32; T = float32 float64 int32 int64; with norm?: MAX|L1|L2;"},
    {"OneHotEncoder", R"(
       1: X: T -> Y: float32; T = float32 float64 int32 int64 string;
          with cats_int64s?: ints, cats_strings?: strings, zeros?: int;)"},
    {"SVMClassifier", R"(
       1: X: T1 -> Y: T2, Z: float32; T1 = float32 float64 int32 int64; T2 = int64 string;
          with classlabels_ints?: ints, classlabels_strings?: strings, coefficients?: floats,
            kernel_params?: floats, kernel_type?: string, post_transform?: string, prob_a?: floats, prob_b?: floats,
            rho?: floats, support_vectors?: floats, vectors_per_class?: ints;)"},
    {"SVMRegressor", R"(
       1: X: T -> Y: float32; T = float32 float64 int32 int64;
          with coefficients?: floats, kernel_params?: floats, kernel_type?: string, n_supports?: int,
            one_class?: int, post_transform?: string, rho?: floats, support_vectors?: floats;)"},
    {"Scaler", "1: X: T -> Y: float32; T = float32 float64 int32 int64; with offset?: floats, scale?: floats;"},
    {"TreeEnsemble", R"(
       5: X: T -> Y: T; T = floats;
          with aggregate_function?: int, leaf_targetids: ints, leaf_weights: tensor, membership_values?: tensor,
            n_targets?: int, nodes_falseleafs: ints, nodes_falsenodeids: ints, nodes_featureids: ints,
            nodes_hitrates?: tensor, nodes_missing_value_tracks_true?: ints, nodes_modes: tensor,
            nodes_splits: tensor, nodes_trueleafs: ints, nodes_truenodeids: ints, post_transform?: int,
            tree_roots: ints;)"},
    {"TreeEnsembleClassifier", R"(
       1: X: T1 -> Y: T2, Z: float32; T1 = float32 float64 int32 int64; T2 = int64 string;
          with base_values?: floats, class_ids?: ints, class_nodeids?: ints, class_treeids?: ints,
            class_weights?: floats, classlabels_int64s?: ints, classlabels_strings?: strings,
            nodes_falsenodeids?: ints, nodes_featureids?: ints, nodes_hitrates?: floats,
            nodes_missing_value_tracks_true?: ints, nodes_modes?: strings, nodes_nodeids?: ints,
            nodes_treeids?: ints, nodes_truenodeids?: ints, nodes_values?: floats, post_transform?: string;
       3: with base_values_as_tensor?: tensor, class_weights_as_tensor?: tensor, nodes_hitrates_as_tensor?: tensor,
            nodes_values_as_tensor?: tensor;
       5: removed;)"},
    {"TreeEnsembleRegressor", R"(
       1: X: T -> Y: float32; T = float32 float64 int32 int64;
          with aggregate_function?: string, base_values?: floats, n_targets?: int, nodes_falsenodeids?: ints,
            nodes_featureids?: ints, nodes_hitrates?: floats, nodes_missing_value_tracks_true?: ints,
            nodes_modes?: strings, nodes_nodeids?: ints, nodes_treeids?: ints, nodes_truenodeids?: ints,
            nodes_values?: floats, post_transform?: string, target_ids?: ints, target_nodeids?: ints,
            target_treeids?: ints, target_weights?: floats;
       3: with base_values_as_tensor?: tensor, nodes_hitrates_as_tensor?: tensor, nodes_values_as_tensor?: tensor,
            target_weights_as_tensor?: tensor;
       5: removed;)"},
    {"ZipMap", R"(
       1: X: float32 -> Z: T; T = seq/map/int64/float32 seq/map/string/float32;
          with classlabels_int64s?: ints, classlabels_strings?: strings;)"},
});

}  // namespace

Rows ml_rows() { return kRows; }

}  // namespace slicewise::signatures
