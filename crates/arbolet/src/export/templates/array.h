/* A model in Arbolet's .arb form, and the smallest calls of libarbolet.a that run it.
 * Include this in one source file. */

#ifndef @PREFIX@_ARB_H
#define @PREFIX@_ARB_H

#include "arbolet.h"

@facts@
/* The length of the work array that arbolet_forest_open() needs for this model. */
#define @PREFIX@_WORK_LEN @work_len@

/* Some processors read whole words only where they are aligned. */
#ifdef __GNUC__
__attribute__((aligned(4)))
#endif
@bytes@
/* A row has @PREFIX@_N_FEATURES of these. NaN is a missing value, and a category is its code.@advice@ */
typedef @input@ @prefix@_input;
typedef @output@ @prefix@_output;

/* It must not move once it is open, and one thread or interrupt uses it at a time. */
typedef struct {
    arbolet_forest forest;
    uint64_t work[@PREFIX@_WORK_LEN];
} @prefix@_state;

static inline arbolet_status @prefix@_open(@prefix@_state *state) {
    return arbolet_forest_open(&state->forest, @prefix@_arb, sizeof @prefix@_arb, state->work, @PREFIX@_WORK_LEN);
}
@calls@
#endif
