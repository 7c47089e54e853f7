// Each layout, output and option. Expected values are XGBoost's.
#include "check.h"

#define OPTIONS(...) \
    (&(arbolet_predict_options){.size = sizeof(arbolet_predict_options), __VA_ARGS__})
#define MARGINS_WITH(...) OPTIONS(.output = ARBOLET_OUTPUT_MARGINS, __VA_ARGS__)

static const float ROWS[] = {CUSTOMERS};

static void outputs(const arbolet_model *model) {
    float out[60];
    OK(arbolet_predict_f32(model, ROWS, 3, 5, NULL, out, 3));
    CHECK(fabs(out[0] - 0.357664049) < 1e-7 && fabs(out[1] - 0.960001886) < 1e-7);
    OK(arbolet_predict_f32(model, ROWS, 3, 5, OPTIONS(.output = ARBOLET_OUTPUT_CLASSES), out, 3));
    STARTS(float, out, 0, 1, 0);
    OK(arbolet_predict_f32(model, ROWS, 3, 5,
                           OPTIONS(.output = ARBOLET_OUTPUT_LEAVES, .iteration_end = 2), out, 6));
    STARTS(float, out, 21, 21, 18, 19, 23, 27);

    size_t width;
    OK(arbolet_model_output_width(
        model, OPTIONS(.output = ARBOLET_OUTPUT_LEAVES, .iteration_begin = 3), &width));
    CHECK(width == 17);
    // With a base margin of 1, the margin is 1 plus the trees' values.
    OK(arbolet_predict_f32(model, ROWS, 1, 5, OPTIONS(.output = ARBOLET_OUTPUT_TREE_VALUES), out,
                           20));
    float sum = 1;
    for (int tree = 0; tree < 20; tree++) sum += out[tree];
    CHECK(sum == 0.949274182f);
}

static void options(const arbolet_model *model) {
    float out[3];
    OK(arbolet_predict_f32(model, ROWS, 3, 5,
                           MARGINS_WITH(.iteration_begin = 2, .iteration_end = 5), out, 3));
    STARTS(float, out, -0.657166719f, 0.381186426f, -0.578028858f);
    OK(arbolet_predict_f32(model, ROWS, 3, 5,
                           MARGINS_WITH(.base_margin = (double[]){1, 2, 3}, .base_margin_len = 3),
                           out, 3));
    STARTS(float, out, 0.949274182f, 5.71289682f, 2.13567519f);
    double row[] = {53, 61.56, 1, 3, -999}, margin;
    OK(arbolet_predict_f64(model, row, 1, 5, MARGINS_WITH(.missing = &row[4]), &margin, 1));
    CHECK(margin == -1.3991164f);
}

static void gives_margins(const arbolet_model *model, const arbolet_rows *rows) {
    float narrow[3];
    double wide[3];
    OK(arbolet_predict_rows_f32(model, rows, MARGINS_WITH(.threads = 1), narrow, 3));
    OK(arbolet_predict_rows_f64(model, rows, MARGINS_WITH(.threads = 1), wide, 3));
    STARTS(float, narrow, MARGINS);
    STARTS(double, wide, MARGINS);
}

static void layouts(const arbolet_model *model) {
    arbolet_rows rows = {.values = ROWS, .n_values = 15, .n_rows = 3, .n_cols = 5};
    gives_margins(model, &rows);

    double columns[15];
    for (int i = 0; i < 15; i++) columns[i % 5 * 3 + i / 5] = ROWS[i];
    rows.value_type = ARBOLET_TYPE_F64;
    rows.values = columns;
    rows.layout = ARBOLET_LAYOUT_BY_COLUMN;
    gives_margins(model, &rows);
    rows.layout = ARBOLET_LAYOUT_STRIDED;
    rows.row_stride = 1;
    rows.col_stride = 3;
    gives_margins(model, &rows);

    size_t offsets[] = {0, 5, 10, 14};
    uint32_t indices[] = {0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 0, 1, 2, 3};
    arbolet_rows sparse = {
        ARBOLET_LAYOUT_CSR, ARBOLET_TYPE_F32, ROWS, 14, 3, 5, 0, 0, offsets, indices};
    gives_margins(model, &sparse);
    float out[3];
    OK(arbolet_predict_rows_f32(model, &sparse, MARGINS_WITH(.absent = ARBOLET_ABSENT_ZERO), out,
                                3));
    CHECK(out[2] == -0.434878945f);
    offsets[3] = 15;
    FAILS(arbolet_predict_rows_f32(model, &sparse, NULL, out, 3), INVALID_ARGUMENT, "row 2");
    sparse.n_rows = SIZE_MAX;
    FAILS(arbolet_predict_rows_f32(model, &sparse, NULL, out, 3), OVERFLOW, "offsets");
}

void test_predict(void) {
    arbolet_model *model = load(CHURN);
    outputs(model);
    options(model);
    layouts(model);
    arbolet_model_free(model);
}
