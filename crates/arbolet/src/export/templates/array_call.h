
/* Writes @PREFIX@_@count@ @what@. */
static inline arbolet_status @prefix@_@name@(@prefix@_state *state, const @prefix@_input *row, @prefix@_output *out) {
    return arbolet_forest_@call@(&state->forest, row, @PREFIX@_N_FEATURES,@kind@ out, @PREFIX@_@count@);
}
