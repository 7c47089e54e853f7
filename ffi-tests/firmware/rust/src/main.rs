//! Prints predictions, random numbers and tensors as the C firmware does, byte for byte.

#![cfg_attr(target_os = "none", no_std, no_main)]

mod board;
#[cfg(feature = "models")]
mod models;

use arbolet_core::random::{Multinomial, Philox, RandomNormal};
use arbolet_core::simd::Level;
use arbolet_core::tensor::{IndexForm, IndexOrder, Nonzero, Sparse, Split, SplitOptions, Tensor};
use zerocopy::{Immutable, IntoBytes};

#[cfg(not(target_os = "none"))]
fn main() {
    run().expect("every call succeeds");
}

fn run() -> Option<()> {
    #[cfg(feature = "models")]
    models::predict_all()?;
    draw()?;
    reshape()
}

/// Prints a line of `name` and the hexadecimal bytes.
fn report<T: IntoBytes + Immutable + ?Sized>(name: &str, values: &T) {
    board::print(name.as_bytes());
    board::print(b" ");
    for byte in values.as_bytes() {
        let spell = |digit: u8| if digit < 10 { b'0' + digit } else { b'a' + digit - 10 };
        board::print(&[spell(byte / 16), spell(byte % 16)]);
    }
    board::print(b"\n");
}

#[inline(never)]
fn draw() -> Option<()> {
    let (mut philox, mut narrow, mut wide) = (Philox::new(1982, 7), [0.0f32; 37], [0.0f64; 37]);
    philox.fill_normal(Level::baseline(), 1.0, 2.0, &mut narrow).ok()?;
    report("philox-f32", &narrow);
    philox.fill_normal(Level::baseline(), 1.0, 2.0, &mut wide).ok()?;
    report("philox-f64", &wide);

    let mut normal = RandomNormal::new(1982, 1.0, 2.0).ok()?;
    for value in &mut wide {
        *value = normal.next_double().ok()?;
    }
    report("ml-agents", &wide);

    for _ in 0..8 {
        let (logits, mut actions) = ([0.5, 1.0, -1.0, 2.0, 0.0], [0; 2]);
        Multinomial(&mut normal.uniform)
            .sample_logits(&logits, &[3, 2], None, &mut actions)
            .ok()?;
        report("actions", &actions.map(|action| action as u8));
    }
    Some(())
}

#[inline(never)]
fn reshape() -> Option<()> {
    let (shape, mut indices) = ([2, 3], [0; 12]);
    let matrix = Tensor::new(&[0.0, f32::NAN, -0.0, 1e-45, 3.0, 0.0][..], &shape).ok()?;
    report("is-empty", &matrix.is_empty());
    let nonzero = Nonzero::new(Level::baseline(), (&matrix).into()).ok()?;
    nonzero.write(IndexForm::Rows, &mut indices).ok()?;
    let found = indices.get(..nonzero.indices_len())?;
    report("nonzero", found);

    let mut dense = [0; 6];
    Sparse::new(found, &[7, 8, 9], &shape, IndexOrder::Ascending)
        .ok()?
        .write(-1, &mut dense)
        .ok()?;
    report("dense", &dense);

    let (strings, mut tokens) =
        (Tensor::new(&[" one\u{2003}two ", "three"][..], &[2]).ok()?, [""; 6]);
    let split = Split::new(Level::baseline(), &strings, SplitOptions::whitespace()).ok()?;
    split.write(&mut indices, &mut tokens).ok()?;
    report("split", indices.get(..split.indices_len())?);
    tokens.iter().take(split.count()).for_each(|token| report("token", *token));
    Some(())
}
