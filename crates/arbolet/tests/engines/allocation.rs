//! Counts the allocations that calls make.

use allocation_counter::measure;
use arbolet::{Model, Options, Rows};

use crate::forests::Generator;

fn model_and_values(seed: u64, n_rows: usize) -> (Model, Vec<f64>) {
    let mut generator = Generator::new(seed);
    let model = Model::from_ensemble(&generator.ensemble()).unwrap();
    let values = (0..n_rows * model.n_features()).map(|_| generator.value()).collect();
    (model, values)
}

#[test]
fn one_row_allocates_nothing_even_the_first_time() {
    for seed in 0..40 {
        let (model, row) = model_and_values(seed, 1);
        let mut out = [0.0f32; 64];
        let counts =
            measure(|| model.predict_into(Rows::one(&row), &Options::default(), &mut out).unwrap());
        assert_eq!(counts.count_total, 0, "seed {seed}");
    }
}

#[test]
fn small_batches_allocate_nothing_once_warm() {
    for seed in 0..20 {
        let (model, values) = model_and_values(seed, 500);
        let rows = Rows::by_row(&values, 500, model.n_features()).unwrap();
        let mut out = vec![0.0f32; 500 * 64];
        let mut sweep = || {
            for n_rows in [2, 30, 100, 500] {
                model.predict_into(rows.slice(0..n_rows), &Options::default(), &mut out).unwrap();
            }
        };
        sweep();
        assert_eq!(measure(sweep).count_total, 0, "seed {seed}");
    }
}
