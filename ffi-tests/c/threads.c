// Many threads on one model, a child after fork(), and a thread that flushes subnormals to zero.
#include "check.h"

#ifdef _WIN32
void test_threads(void) {}
#else
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "flush_to_zero.h"

// Enough rows that the library starts threads of its own.
enum { MOST_ROWS = 100000 };
static const size_t BATCHES[] = {1, 7, 100, 1500, MOST_ROWS};
static float rows[5 * MOST_ROWS];

static void *predict_each_batch(void *model) {
    const float expected[] = {MARGINS};
    arbolet_predict_options options = {.size = sizeof options, .output = ARBOLET_OUTPUT_MARGINS};
    for (size_t i = 0; i < 3 * COUNT(BATCHES); i++) {
        size_t n_rows = BATCHES[i % COUNT(BATCHES)];
        float *out = calloc(n_rows, sizeof *out);
        OK(arbolet_predict_f32(model, rows, n_rows, 5, &options, out, n_rows));
        for (size_t row = 0; row < n_rows; row++) CHECK(out[row] == expected[row % 3]);
        free(out);
    }
    // The main thread's failures are its own.
    CHECK(!*arbolet_last_error());
    return NULL;
}

static void run_on_threads(void *(*work)(void *), void *argument, int n_threads) {
    pthread_t threads[8];
    for (int i = 0; i < n_threads; i++) CHECK(!pthread_create(&threads[i], NULL, work, argument));
    for (int i = 0; i < n_threads; i++) CHECK(!pthread_join(threads[i], NULL));
}

// A stump that sends x < 1e-40 to leaf 1, and the rest to leaf 2.
static const char STUMP[] =
    "{\"version\":[2,0,3],\"learner\":{\"objective\":{\"name\":\"reg:squarederror\"},"
    "\"learner_model_param\":{\"base_score\":\"0\",\"num_class\":\"0\",\"num_feature\":\"1\"},"
    "\"gradient_booster\":{\"name\":\"gbtree\",\"model\":{\"tree_info\":[0],"
    "\"gbtree_model_param\":{\"num_parallel_tree\":\"1\",\"num_trees\":\"1\"},\"trees\":[{"
    "\"tree_param\":{\"num_nodes\":\"3\",\"size_leaf_vector\":\"1\"},\"left_children\":[1,-1,-1],"
    "\"right_children\":[2,-1,-1],\"split_indices\":[0,0,0],\"split_conditions\":[1E-40,1,2],"
    "\"default_left\":[0,0,0],\"id\":0}]}}}}";

static void *predict_subnormals(void *unused) {
    enum { N = 1500 };
    static float narrow[N], narrow_out[N];
    static double wide[N], wide_out[N];
    for (int i = 0; i < N; i++) wide[i] = narrow[i] = (float[]){0, 5e-41f, 1e-40f, 2e-40f}[i % 4];
    flush_to_zero();
    arbolet_model *model;
    OK(arbolet_model_from_bytes(STUMP, sizeof STUMP - 1, &model));
    volatile float tiny = 1e-30f;
    CHECK(tiny * 1e-10f == 0);  // loading has left the mode as it was
    arbolet_predict_options options = {.size = sizeof options, .output = ARBOLET_OUTPUT_LEAVES};
    for (const size_t *n_rows = BATCHES; *n_rows <= N; n_rows++) {
        OK(arbolet_predict_f32(model, narrow, *n_rows, 1, &options, narrow_out, N));
        OK(arbolet_predict_f64(model, wide, *n_rows, 1, &options, wide_out, N));
        for (size_t i = 0; i < *n_rows; i++)
            CHECK(narrow_out[i] == (i % 4 < 2 ? 1 : 2) && wide_out[i] == narrow_out[i]);
    }
    arbolet_model_free(model);
    return unused;
}

void test_threads(void) {
    repeat_customers(rows, MOST_ROWS);
    arbolet_model *model = load(CHURN);
    CHECK(arbolet_model_save(NULL, NULL) != ARBOLET_STATUS_OK);
    run_on_threads(predict_each_batch, model, 8);

    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        run_on_threads(predict_each_batch, model, 1);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    arbolet_model_free(model);

    run_on_threads(predict_subnormals, NULL, 1);
}
#endif
