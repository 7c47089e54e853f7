// Expected values are those of ML-Agents' tests, of .NET, and of Philox's authors.
#include "check.h"

static const size_t SHAPE[] = {1, 3, 4, 2};

static void ml_agents(void) {
    static const double expected[24] = {
        -0.4315872, -1.11074,   0.3414804,  -1.130287,   0.1413168,   -0.5105762,
        -0.3027347, -0.2645015, 1.225356,   -0.02921959, 0.3716498,   -1.092338,
        0.9561074,  -0.5018106, 1.167787,   -0.7763879,  -0.07491868, 0.5396146,
        -0.1377991, 0.3331701,  0.06144788, 0.9520947,   1.088157,    -1.177194};
    float values[24];
    arbolet_random_normal normal;
    OK(arbolet_random_normal_seed(&normal, 1982, 0, 1));
    arbolet_random_normal saved = normal;
    OK(arbolet_random_normal_fill_tensor(
        &normal, &(arbolet_tensor){ARBOLET_TYPE_F32, values, 24, SHAPE, 4, NULL}));
    for (int i = 0; i < 24; i++) {
        double value;
        OK(arbolet_random_normal_next(&saved, &value));
        CHECK(fabs(value - expected[i]) < 1e-6 && values[i] == (float)value);
    }

    arbolet_system_random random;
    int32_t whole;
    double fraction;
    OK(arbolet_system_random_seed(&random, 2018));
    OK(arbolet_system_random_next(&random, &whole));
    OK(arbolet_system_random_next_double(&random, &fraction));
    CHECK(whole == 2105666350 && fraction == 2010250114 * (1.0 / INT32_MAX));

    size_t choices[4];
    OK(arbolet_system_random_seed(&random, 2018));
    for (int i = 0; i < 4; i++)
        OK(arbolet_system_random_sample(&random, (float[]){0.1f, 0.3f, 1}, 3, &choices[i]));
    STARTS(size_t, choices, 2, 2, 2, 1);
    float rows[] = {-1000, -1000, -1, -1000, -1, -1, -1000, -1000, -1, -1000};
    arbolet_logits logits = {rows, 10, (size_t[]){3, 2}, 2, NULL, 0};
    OK(arbolet_system_random_sample_logits(&random, &logits, choices, 4));
    STARTS(size_t, choices, 2, 1, 0, 0);
}

static void philox(void) {
    arbolet_philox generator = {0};
    uint32_t words[4];
    OK(arbolet_philox_words(&generator, words, 4));
    STARTS(uint32_t, words, 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8);

    float whole[24], part[20];
    double wide[24], filled[24];
    OK(arbolet_philox_normals_f32(&(arbolet_philox){1, 2, 0}, 5, 0.1f, whole, 24));
    OK(arbolet_philox_normals_f32(&(arbolet_philox){1, 2, 4}, 5, 0.1f, part, 20));
    CHECK(!memcmp(whole + 4, part, sizeof part) && part[0] != part[1] && fabs(part[0] - 5) < 1);
    OK(arbolet_philox_normals_f64(&(arbolet_philox){1, 2, 0}, 5, 2, wide, 24));
    OK(arbolet_philox_fill_tensor(&(arbolet_philox){1, 2, 0}, 5, 2,
                                  &(arbolet_tensor){ARBOLET_TYPE_F64, filled, 24, SHAPE, 4, NULL}));
    CHECK(!memcmp(wide, filled, sizeof wide));

    size_t action;
    arbolet_logits masked = {(float[]){50, 0, 50},         3, (size_t[]){3}, 1,
                             (bool[]){false, true, false}, 3};
    OK(arbolet_philox_sample_logits(&generator, &masked, &action, 1));
    CHECK(action == 1 && generator.position == 5);
}

static void errors_change_nothing(void) {
    arbolet_philox generator = {0};
    float out[24] = {9};
    size_t choice = 9;
    arbolet_tensor tensor = {ARBOLET_TYPE_I32, out, 24, SHAPE, 4, NULL};
    FAILS(arbolet_philox_fill_tensor(&generator, 0, 1, &tensor), WRONG_TYPE, "I32");
    tensor.value_type = ARBOLET_TYPE_F32;
    tensor.len = 23;
    FAILS(arbolet_philox_fill_tensor(&generator, 0, 1, &tensor), SHAPE_MISMATCH, "24");
    tensor.data = NULL;
    FAILS(arbolet_philox_fill_tensor(&generator, 0, 1, &tensor), NO_DATA, "no data");
    FAILS(arbolet_philox_normals_f32(&generator, 0, -1, out, 24), INVALID_DEVIATION, "negative");
    FAILS(arbolet_philox_normals_f32(NULL, 0, 1, out, 24), NULL_POINTER, "generator");
    FAILS(arbolet_philox_sample(&generator, (float[]){0, 0}, 2, &choice), ZERO_WEIGHTS, "weight");
    FAILS(arbolet_philox_sample(&generator, (float[]){1, NAN}, 2, &choice), INVALID_WEIGHT, "NaN");
    FAILS(arbolet_philox_sample(&generator, (float[]){1}, 1, NULL), NULL_POINTER, "choice");
    arbolet_logits logits = {out, 2, (size_t[]){1}, 1, NULL, 0};
    FAILS(arbolet_philox_sample_logits(&generator, &logits, &choice, 1), BUFFER_TOO_SMALL, "2");
    CHECK(generator.position == 0 && out[0] == 9 && choice == 9);

    arbolet_random_normal unseeded = {.stddev = 1};
    FAILS(arbolet_random_normal_next(&unseeded, &(double){0}), INVALID_ARGUMENT, "seeded");
}

void test_random(void) {
    ml_agents();
    philox();
    errors_change_nothing();
}
