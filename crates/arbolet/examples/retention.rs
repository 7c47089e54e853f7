//! Picks an offer for each subscriber: split text records, densify them, predict, add seeded noise,
//! and sample an action.
//!
//! Run it with `cargo run -p arbolet --example retention`.

use std::error::Error;

use arbolet::random::{self, Multinomial, Philox};
use arbolet::tensor::{IndexOrder, SplitOptions, Tensor, sparse_to_dense, string_split};
use arbolet::{Model, Options, Rows};

const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/churn.json");
/// Months of tenure, fee, support calls, days since login, and satisfaction if it is known.
const RECORDS: [&str; 4] = ["10 22.94 2 20 4", "6 79.59 3 41 1", "53 61.56 1 3", "2 12.50 6 60"];
const OFFERS: [&str; 3] = ["nothing", "a call", "a discount"];
const LOWEST_FEE_TO_DISCOUNT: f32 = 20.0;

/// Each record's chance of leaving, and the offer for it.
fn choose_offers(seed: u64) -> Result<Vec<(f32, &'static str)>, Box<dyn Error>> {
    let model = Model::load(MODEL)?;

    let records = Tensor::new(&RECORDS[..], &[RECORDS.len()])?;
    let tokens = string_split(&records, SplitOptions::whitespace())?;
    let numbers: Vec<f32> = tokens.values.into_iter().map(str::parse).collect::<Result<_, _>>()?;
    // A short record ends in missing values.
    let shape @ [count, width] = [RECORDS.len(), model.n_features()];
    let rows = sparse_to_dense(&tokens.indices, &numbers, &shape, f32::NAN, IndexOrder::Ascending)?;
    let risks = model.predict(Rows::by_row(rows.data(), count, width)?, &Options::default())?;

    let mut offers = Vec::new();
    for (subscriber, (risk, row)) in (0..).zip(risks.into_iter().zip(rows.data().chunks(width))) {
        // With a stream each, no subscriber's draws depend on who else is in the batch.
        let mut generator = Philox::new(seed, subscriber);
        let mut logits = random::normals(&mut generator, 0.0, 0.5, OFFERS.len())?;
        for (logit, score) in logits.iter_mut().zip([6.0 * (1.0 - risk), 3.0, 6.0 * risk]) {
            *logit += score;
        }
        let allowed = [true, true, row[1] >= LOWEST_FEE_TO_DISCOUNT];
        let mut action = [0];
        Multinomial(generator).sample_logits(
            &logits,
            &[OFFERS.len()],
            Some(&allowed),
            &mut action,
        )?;
        offers.push((risk, OFFERS[action[0]]));
    }
    Ok(offers)
}

fn main() -> Result<(), Box<dyn Error>> {
    for (record, (risk, offer)) in RECORDS.iter().zip(choose_offers(1982)?) {
        println!("{record:16} leaves with chance {risk:.2}: offer {offer}");
    }
    Ok(())
}

#[test]
fn risks_are_xgboosts_and_offers_follow_the_seed_and_the_mask() {
    let runs: Vec<_> = (0..20).map(|seed| choose_offers(seed).unwrap()).collect();
    for ((risk, _), expected) in runs[0].iter().zip([0.35766405, 0.9600019, 0.19795635, 0.84672636])
    {
        assert!((risk - expected).abs() < 1e-6, "{risk} is not {expected}");
    }
    assert_eq!(choose_offers(0).unwrap(), runs[0]);
    assert!(runs.iter().any(|run| *run != runs[0]));
    assert!(runs.iter().any(|run| run[1].1 == "a discount"));
    assert!(runs.iter().all(|run| run[3].1 != "a discount"));
}
