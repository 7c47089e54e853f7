/* Prints the ticks and the stack that one way to predict takes. MODEL names its header. */

#include "board.h"
#include "rows.h"

#define N_FEATURES LENGTH(*ROWS)
#define N_CLASSES 6
/* CHECK would add its text to the flash. */
#define OK(call) ((call) ? fail("") : (void)0)

#if defined(ARB)
#include MODEL
static model_state state;
#define OPEN() OK(model_open(&state))
#ifdef CALL
static model_output out[N_CLASSES];
#define PREDICT(row) OK(CALL(&state, ROWS[row], out))
#else
static float out[N_CLASSES];
#define PREDICT(row) \
    OK(arbolet_forest_predict_f32(&state.forest, ROWS[row], N_FEATURES, ARBOLET_OUTPUT_MARGINS, out, N_CLASSES))
#endif

#elif defined(EXPORTED)
#include MODEL
static model_output out[N_CLASSES];
#define PREDICT(row) model_margins(ROWS[row], out)

#elif defined(EMLEARN_CODE)
#include MODEL
float out[N_CLASSES];
#define PREDICT(row) OK(emlearn_predict_proba(ROWS[row], N_FEATURES, out, N_CLASSES))

#elif defined(EMLEARN_TABLE)
#include MODEL
float out[N_CLASSES];
/* Its rows are made whole numbers beforehand, which is not counted. */
static int16_t whole_rows[LENGTH(ROWS)][N_FEATURES];
#define OPEN() \
    for (size_t row = 0; row < LENGTH(ROWS); row++) \
        for (size_t i = 0; i < N_FEATURES; i++) whole_rows[row][i] = ROWS[row][i]
#define PREDICT(row) OK(emlearn_predict_proba(whole_rows[row], N_FEATURES, out, N_CLASSES))

#else
/* What the program takes without a model. */
const float *volatile out;
#define PREDICT(row) out = ROWS[row]
#endif

static void open_model(void) {
#ifdef OPEN
    OPEN();
#endif
}

static void predict_rows(void) {
    for (size_t row = 0; row < LENGTH(ROWS); row++) PREDICT(row);
}

int main(void) {
    uint32_t figures[3];
    figures[0] = stack_of(open_model);
    figures[1] = stack_of(predict_rows);
    figures[2] = ticks_of(predict_rows);
    report("figures", figures, sizeof figures);
    return 0;
}
