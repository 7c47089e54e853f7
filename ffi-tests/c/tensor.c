#include "check.h"

static bool spells(arbolet_string string, const char *text) {
    return string.len == strlen(text) && !memcmp(string.data, text, string.len);
}

static void shapes(void) {
    bool is_empty;
    size_t len;
    OK(arbolet_is_empty(&(arbolet_tensor){.shape = (size_t[]){2, 0}, .rank = 2}, &is_empty));
    CHECK(is_empty);
    OK(arbolet_is_empty(&(arbolet_tensor){.rank = 0}, &is_empty));
    CHECK(!is_empty);
    OK(arbolet_shape_len((size_t[]){2, 3}, 2, &len));
    CHECK(len == 6);
    FAILS(arbolet_shape_len((size_t[]){SIZE_MAX / 2, 3}, 2, &len), OVERFLOW, "shape");
}

static void nonzero(void) {
    float data[] = {0, NAN, -0.0f, 1e-40f, 0, 7};
    arbolet_tensor tensor = {ARBOLET_TYPE_F32, data, 6, (size_t[]){2, 3}, 2, NULL};
    int64_t indices[6];
    size_t count;
    OK(arbolet_nonzero_count(&tensor, &count));
    CHECK(count == 3);
    OK(arbolet_nonzero(&tensor, ARBOLET_INDEX_FORM_ROWS, indices, 6, &count));
    STARTS(int64_t, indices, 0, 1, 1, 0, 1, 2);
    OK(arbolet_nonzero(&tensor, ARBOLET_INDEX_FORM_TUPLE, indices, 6, &count));
    STARTS(int64_t, indices, 0, 1, 1, 1, 0, 2);
    FAILS(arbolet_nonzero(&tensor, ARBOLET_INDEX_FORM_ROWS, indices, 5, &count), BUFFER_TOO_SMALL,
          "6");
    FAILS(arbolet_nonzero(&tensor, 2, indices, 6, &count), INVALID_ARGUMENT, "form");

    tensor.strides = (ptrdiff_t[]){-3, 1};
    OK(arbolet_nonzero(&tensor, ARBOLET_INDEX_FORM_ROWS, indices, 6, &count));
    STARTS(int64_t, indices, 0, 0, 0, 2, 1, 1);
    // As an integer, the bits of -0.0 are nonzero.
    tensor.value_type = ARBOLET_TYPE_U32;
    OK(arbolet_nonzero_count(&tensor, &count));
    CHECK(count == 4);
    tensor.value_type = ARBOLET_TYPE_STRING;
    FAILS(arbolet_nonzero_count(&tensor, &count), WRONG_TYPE, "strings");
}

static void sparse_to_dense(void) {
    int64_t indices[] = {1, 1, 0, 0, 1, 1};
    int16_t dense[4] = {9, 9, 9, 9}, gap = -1;
    arbolet_sparse sparse = {ARBOLET_TYPE_I16,
                             ARBOLET_INDEX_ORDER_ASCENDING,
                             indices,
                             6,
                             (int16_t[]){1, 2, 3},
                             3,
                             (size_t[]){2, 2},
                             2};
    FAILS(arbolet_sparse_to_dense(&sparse, &gap, dense, 4), INDEX_OUT_OF_ORDER, "entry 1");
    sparse.order = ARBOLET_INDEX_ORDER_LAST_WINS;
    FAILS(arbolet_sparse_to_dense(&sparse, &gap, dense, 3), BUFFER_TOO_SMALL, "4");
    OK(arbolet_sparse_to_dense(&sparse, NULL, dense, 4));
    STARTS(int16_t, dense, 2, 9, 9, 3);
    OK(arbolet_sparse_to_dense(&sparse, &gap, dense, 4));
    STARTS(int16_t, dense, 2, -1, -1, 3);
    indices[5] = 2;
    FAILS(arbolet_sparse_to_dense(&sparse, &gap, dense, 4), INDEX_OUT_OF_RANGE, "entry 2");
}

static void string_split(void) {
    arbolet_string texts[] = {{"first string", 12}, {NULL, 0}, {"second", 6}}, tokens[5], dense[6];
    arbolet_tensor strings = {ARBOLET_TYPE_STRING, texts, 3, (size_t[]){3}, 1, NULL};
    int64_t indices[10];
    size_t count, shape[2];
    OK(arbolet_string_split(&strings, NULL, indices, 10, tokens, 5, &count, shape));
    STARTS(int64_t, indices, 0, 0, 0, 1, 2, 0);
    STARTS(size_t, shape, 3, 2);
    arbolet_sparse sparse = {ARBOLET_TYPE_STRING, 0, indices, 2 * count, tokens, count, shape, 2};
    OK(arbolet_sparse_to_dense(&sparse, &(arbolet_string){"-", 1}, dense, 6));
    CHECK(spells(dense[1], "string") && spells(dense[2], "-") && spells(dense[4], "second"));

    arbolet_split_options options = {
        sizeof options, ARBOLET_SPLIT_AT_ANY_OF, true, {"is", 2}, &(size_t){1}};
    OK(arbolet_string_split(&strings, &options, indices, 10, tokens, 5, &count, shape));
    CHECK(count == 5 && spells(tokens[1], "rst string") && spells(tokens[4], "econd"));
    FAILS(arbolet_string_split(&strings, &options, indices, 10, tokens, 4, &count, shape),
          BUFFER_TOO_SMALL, "5");
    options.split_at = ARBOLET_SPLIT_AT_SUBSTRING;
    OK(arbolet_string_split_count(&strings, &options, &count, shape));
    CHECK(count == 3 && shape[1] == 1);
    options.split_at = ARBOLET_SPLIT_AT_WHITESPACE;
    FAILS(arbolet_string_split_count(&strings, &options, &count, shape), INVALID_ARGUMENT,
          "separator");
    texts[1].len = 1;
    FAILS(arbolet_string_split_count(&strings, NULL, &count, shape), NULL_POINTER, "string");
}

void test_tensor(void) {
    shapes();
    nonzero();
    sparse_to_dense();
    string_split();
}
