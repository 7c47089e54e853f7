/* Arbolet: decision-tree inference, seeded random numbers and tensor operations.
 * Generated from crates/arbolet-ffi by `cargo test`; do not edit.
 *
 * Errors     A call that can fail returns an arbolet_status, and 0 is success. After a failure its
 *            outputs are as they were, and arbolet_last_error() names the cause. The library
 *            never prints, and no panic leaves it.
 * Pointers   A pointer is to as many values as the call says, and may be NULL where that is none.
 *            Any other NULL is an error unless the call gives it a meaning. An output overlaps no
 *            other argument. Lengths count values, not bytes. Text is UTF-8, paths on Windows too.
 * Ownership  You own every buffer, and no call keeps a pointer to one. A model that a call gives
 *            you is yours until arbolet_model_free(). Text that a model gives lives as long as it.
 * Threads    Any number of threads may use one model at once, without a lock, also after fork().
 *            A random generator is a plain value that one thread uses at a time.
 * Enums      A field or argument that takes an enum is an int32_t, and its range is checked.
 * Options    An options struct starts with its size, and zero is the default of every other field:
 *                arbolet_predict_options options = {.size = sizeof options};
 *            Later releases only add fields at the end, so compiled callers keep working. A library
 *            that is older than its caller accepts the fields that it lacks if they are zero.
 * Firmware   Define ARBOLET_FREESTANDING to hide the calls that need a heap and an OS.
 */

#ifndef ARBOLET_H
#define ARBOLET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARBOLET_VERSION_MAJOR 0
#define ARBOLET_VERSION_MINOR 1
#define ARBOLET_VERSION_PATCH 0

#if !defined(ARBOLET_FREESTANDING)
#define ARBOLET_HOSTED
#endif

/**
 * How a call ended.
 */
enum arbolet_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  /**
   * Success.
   */
  ARBOLET_STATUS_OK = 0,
  /**
   * A pointer that the call needs is NULL.
   */
  ARBOLET_STATUS_NULL_POINTER = 1,
  /**
   * An argument is out of range, misaligned, or does not fit the others or the model.
   */
  ARBOLET_STATUS_INVALID_ARGUMENT = 2,
  /**
   * An output has too little room.
   */
  ARBOLET_STATUS_BUFFER_TOO_SMALL = 3,
  /**
   * A size overflows.
   */
  ARBOLET_STATUS_OVERFLOW = 4,
  /**
   * A shape disagrees with its data or with the model.
   */
  ARBOLET_STATUS_SHAPE_MISMATCH = 5,
  /**
   * A file or its folder does not exist.
   */
  ARBOLET_STATUS_FILE_NOT_FOUND = 6,
  /**
   * A file could not be read or written.
   */
  ARBOLET_STATUS_IO = 7,
  /**
   * A model is cut off, corrupt, or in no known format.
   */
  ARBOLET_STATUS_INVALID_MODEL = 8,
  /**
   * A model is sound, but uses something that Arbolet cannot predict correctly.
   */
  ARBOLET_STATUS_UNSUPPORTED_MODEL = 9,
  /**
   * A column name or a category name does not fit the model.
   */
  ARBOLET_STATUS_INVALID_NAME = 10,
  /**
   * A fault in Arbolet itself.
   */
  ARBOLET_STATUS_INTERNAL = 11,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum arbolet_status arbolet_status;
#else
typedef int32_t arbolet_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * What a sparse row means by having no entry for a column.
 */
enum arbolet_absent
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  /**
   * What it means to the model's trainer.
   */
  ARBOLET_ABSENT_DEFAULT = 0,
  /**
   * A missing value, as in XGBoost.
   */
  ARBOLET_ABSENT_MISSING = 1,
  /**
   * Zero, as in LightGBM.
   */
  ARBOLET_ABSENT_ZERO = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum arbolet_absent arbolet_absent;
#else
typedef int32_t arbolet_absent;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * Where the values of `arbolet_rows` are.
 */
enum arbolet_layout
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  /**
   * One row after another, as C and NumPy store them.
   */
  ARBOLET_LAYOUT_BY_ROW = 0,
  /**
   * One column after another, as R, Fortran and data frames store them.
   */
  ARBOLET_LAYOUT_BY_COLUMN = 1,
  /**
   * Cell (row, column) is `values[row * row_stride + column * col_stride]`.
   */
  ARBOLET_LAYOUT_STRIDED = 2,
  /**
   * Compressed sparse rows: row `i` has the entries from `offsets[i]` up to `offsets[i + 1]`.
   */
  ARBOLET_LAYOUT_CSR = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum arbolet_layout arbolet_layout;
#else
typedef int32_t arbolet_layout;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * What to compute for each row.
 */
enum arbolet_output
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  /**
   * What the trainer's own call predicts: the margins after the objective's link.
   */
  ARBOLET_OUTPUT_FINAL = 0,
  /**
   * The raw scores.
   */
  ARBOLET_OUTPUT_MARGINS = 1,
  /**
   * For each tree, the trainer's number for the leaf that the row reaches.
   */
  ARBOLET_OUTPUT_LEAVES = 2,
  /**
   * For each tree, the values of that leaf.
   */
  ARBOLET_OUTPUT_TREE_VALUES = 3,
  /**
   * The predicted class, as its position among the model's classes.
   */
  ARBOLET_OUTPUT_CLASSES = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum arbolet_output arbolet_output;
#else
typedef int32_t arbolet_output;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * The type of a buffer's values.
 */
enum arbolet_type
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  /**
   * `float`.
   */
  ARBOLET_TYPE_F32 = 0,
  /**
   * `double`.
   */
  ARBOLET_TYPE_F64 = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum arbolet_type arbolet_type;
#else
typedef int32_t arbolet_type;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

#if defined(ARBOLET_HOSTED)
/**
 * A model that is ready to predict.
 */
typedef struct arbolet_model arbolet_model;
#endif

/**
 * How to predict. Zeros give what the trainer gives, and so does a NULL pointer to this.
 */
typedef struct arbolet_predict_options {
  /**
   * `sizeof(arbolet_predict_options)`.
   */
  size_t size;
  /**
   * The most threads to use. With 0 a large batch uses every core.
   */
  size_t threads;
  /**
   * An `arbolet_output`.
   */
  int32_t output;
  /**
   * An `arbolet_absent`.
   */
  int32_t absent;
  /**
   * The first boosting iteration to use, counted from 0.
   */
  size_t iteration_begin;
  /**
   * One past the last iteration to use, or 0 for the model's `default_iterations`.
   */
  size_t iteration_end;
  /**
   * A start for each margin of each row, row after row, or NULL. It replaces an intercept that
   * the trainer adds first (XGBoost), and is otherwise added to the margin.
   */
  const double *base_margin;
  /**
   * The number of values at `base_margin`.
   */
  size_t base_margin_len;
  /**
   * One value, such as -999, that counts as missing besides NaN, or NULL for the model's own.
   */
  const double *missing;
} arbolet_predict_options;

/**
 * Rows in any layout. NaN is a missing value. Fields of other layouts are not read.
 */
typedef struct arbolet_rows {
  /**
   * An `arbolet_layout`.
   */
  int32_t layout;
  /**
   * `ARBOLET_TYPE_F32` or `ARBOLET_TYPE_F64`.
   */
  int32_t value_type;
  /**
   * The cells, or the entries of sparse rows.
   */
  const void *values;
  /**
   * The number of values at `values`.
   */
  size_t n_values;
  /**
   * The number of rows.
   */
  size_t n_rows;
  /**
   * The number of columns.
   */
  size_t n_cols;
  /**
   * Strided: the number of values from one row to the next.
   */
  size_t row_stride;
  /**
   * Strided: the number of values from one column to the next.
   */
  size_t col_stride;
  /**
   * CSR: `n_rows + 1` positions in `values`.
   */
  const size_t *offsets;
  /**
   * CSR: the column of each value, in any order. Of two entries for a column, the last counts.
   */
  const uint32_t *indices;
} arbolet_rows;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The library's version, such as "0.1.0".
 */
const char *arbolet_version(void);

#if defined(ARBOLET_HOSTED)
/**
 * One line on the place and the cause of this thread's latest failure, or "". It is valid until
 * the thread's next failure.
 */
const char *arbolet_last_error(void);
#endif

#if defined(ARBOLET_HOSTED)
/**
 * Loads a trainer's file or an `.arb` file. The format is found from the content.
 */
arbolet_status arbolet_model_load(const char *path, struct arbolet_model **model);
#endif

#if defined(ARBOLET_HOSTED)
/**
 * Loads the content of such a file from the `len` bytes at `bytes`.
 */
arbolet_status arbolet_model_from_bytes(const void *bytes,
                                        size_t len,
                                        struct arbolet_model **model);
#endif

#if defined(ARBOLET_HOSTED)
/**
 * Writes the model as an `.arb` file, whole or not at all.
 */
arbolet_status arbolet_model_save(const struct arbolet_model *model, const char *path);
#endif

#if defined(ARBOLET_HOSTED)
/**
 * Frees a model that no call is using. NULL is ignored.
 */
void arbolet_model_free(struct arbolet_model *model);
#endif

#if defined(ARBOLET_HOSTED)
/**
 * Gives the number of results that each row has under `options`.
 */
arbolet_status arbolet_model_output_width(const struct arbolet_model *model,
                                          const struct arbolet_predict_options *options,
                                          size_t *width);
#endif

#if defined(ARBOLET_HOSTED)
/**
 * Predicts `n_rows` rows of `n_cols` values, which are stored one after another, into the start
 * of `out`, row after row. NaN is a missing value.
 */
arbolet_status arbolet_predict_f32(const struct arbolet_model *model,
                                   const float *rows,
                                   size_t n_rows,
                                   size_t n_cols,
                                   const struct arbolet_predict_options *options,
                                   float *out,
                                   size_t out_len);
#endif

#if defined(ARBOLET_HOSTED)
/**
 * `arbolet_predict_f32` with doubles.
 */
arbolet_status arbolet_predict_f64(const struct arbolet_model *model,
                                   const double *rows,
                                   size_t n_rows,
                                   size_t n_cols,
                                   const struct arbolet_predict_options *options,
                                   double *out,
                                   size_t out_len);
#endif

#if defined(ARBOLET_HOSTED)
/**
 * Predicts rows of any layout and either type into floats. Results are computed at the model's
 * precision and converted once.
 */
arbolet_status arbolet_predict_rows_f32(const struct arbolet_model *model,
                                        const struct arbolet_rows *rows,
                                        const struct arbolet_predict_options *options,
                                        float *out,
                                        size_t out_len);
#endif

#if defined(ARBOLET_HOSTED)
/**
 * `arbolet_predict_rows_f32` into doubles.
 */
arbolet_status arbolet_predict_rows_f64(const struct arbolet_model *model,
                                        const struct arbolet_rows *rows,
                                        const struct arbolet_predict_options *options,
                                        double *out,
                                        size_t out_len);
#endif

/**
 * A few fixed words for an `arbolet_status`.
 */
const char *arbolet_status_text(int32_t status);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* ARBOLET_H */
