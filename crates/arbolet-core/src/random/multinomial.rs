//! Chooses among weighted actions, as Unity ML-Agents does.

use core::ops::Range;

use super::{Error, SystemRandom};
use crate::tensor::claim;

/// A generator that [`Multinomial`] can draw from.
pub trait Uniform {
    /// A number from 0 to 1, both included.
    fn next_unit(&mut self) -> f32;

    /// Fails if the generator's state is one that no seed gives.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }
}

impl<R: Uniform + ?Sized> Uniform for &mut R {
    fn next_unit(&mut self) -> f32 {
        R::next_unit(self)
    }

    fn check(&self) -> Result<(), Error> {
        R::check(self)
    }
}

/// ML-Agents' `Multinomial`. `Multinomial(&mut generator)` draws from a generator that you keep.
///
/// A choice takes one draw, and never falls on an action that has no weight.
#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Multinomial<R = SystemRandom>(pub R);

impl Multinomial {
    /// The stream of `new Multinomial(seed)`.
    pub fn new(seed: i32) -> Self {
        Self(SystemRandom::new(seed))
    }
}

impl<R: Uniform> Multinomial<R> {
    /// Chooses an index from *cumulative* weights, which need not end at 1.
    pub fn sample(&mut self, cumulative: &[f32]) -> Result<usize, Error> {
        self.0.check()?;
        let mut total = 0.0;
        for (index, &weight) in cumulative.iter().enumerate() {
            check_weight(index, weight, total)?;
            total = weight;
        }
        if total == 0.0 {
            return Err(Error::ZeroWeights { row: 0, branch: 0 });
        }
        Ok(choose(cumulative.iter().copied(), self.0.next_unit() * total))
    }

    /// Chooses an action in each branch of each row, and returns how many it wrote.
    ///
    /// `branches` has the number of choices in each branch, and a row of `logits` is every branch's
    /// logits end to end. `allowed` has an entry for each logit, and false forbids its action.
    pub fn sample_logits(
        &mut self,
        logits: &[f32],
        branches: &[usize],
        allowed: Option<&[bool]>,
        actions: &mut [usize],
    ) -> Result<usize, Error> {
        self.0.check()?;
        let logits = Logits::new(logits, branches, allowed)?;
        let actions = claim(actions, logits.rows * branches.len())?;
        for (action, (_, _, choices)) in actions.iter_mut().zip(logits.branches()) {
            let cumulative = logits.cumulative_weights(choices);
            let total = cumulative.clone().last().unwrap_or_default();
            *action = choose(cumulative, self.0.next_unit() * total);
        }
        Ok(actions.len())
    }
}

fn check_weight(index: usize, weight: f32, least: f32) -> Result<(), Error> {
    if weight.is_nan() {
        Err(Error::NanWeight { index })
    } else if weight < least || weight == f32::INFINITY {
        Err(Error::InvalidWeight { index })
    } else {
        Ok(())
    }
}

/// At a `target` of 0, ML-Agents would take the first action even if it had no weight.
fn choose(mut cumulative: impl Iterator<Item = f32>, target: f32) -> usize {
    cumulative.position(|weight| weight >= target && weight > 0.0).unwrap_or_default()
}

/// Rows of logits in which every branch has an action to choose.
struct Logits<'a> {
    values: &'a [f32],
    sizes: &'a [usize],
    allowed: &'a [bool],
    rows: usize,
}

impl<'a> Logits<'a> {
    fn new(
        values: &'a [f32],
        sizes: &'a [usize],
        allowed: Option<&'a [bool]>,
    ) -> Result<Self, Error> {
        let row_len = sizes.iter().fold(0_usize, |sum, &size| sum.saturating_add(size));
        if !values.len().is_multiple_of(row_len) {
            return Err(Error::BranchMismatch { logits: values.len(), row_len });
        }
        if let Some(mask) = allowed.filter(|mask| mask.len() != values.len()) {
            return Err(Error::MaskMismatch { mask: mask.len(), logits: values.len() });
        }
        let rows = values.len() / row_len.max(1);
        let logits = Self { values, sizes, allowed: allowed.unwrap_or_default(), rows };
        for (row, branch, choices) in logits.branches() {
            for index in choices.clone() {
                check_weight(index, logits.get(index), f32::NEG_INFINITY)?;
            }
            if logits.max(choices) == f32::NEG_INFINITY {
                return Err(Error::ZeroWeights { row, branch });
            }
        }
        Ok(logits)
    }

    /// The row, the number and the logits' indices of each branch, in the order of the draws.
    fn branches(&self) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
        let branches = (0..self.rows).flat_map(|row| (0..).zip(self.sizes).map(move |b| (row, b)));
        branches.scan(0, |end, (row, (branch, &size))| {
            *end += size;
            Some((row, branch, *end - size..*end))
        })
    }

    /// A logit, or minus infinity if it is masked.
    fn get(&self, index: usize) -> f32 {
        match (self.values.get(index), self.allowed.get(index)) {
            (Some(&logit), None | Some(true)) => logit,
            _ => f32::NEG_INFINITY,
        }
    }

    fn max(&self, choices: Range<usize>) -> f32 {
        choices.map(|index| self.get(index)).fold(f32::NEG_INFINITY, f32::max)
    }

    fn cumulative_weights(&self, choices: Range<usize>) -> impl Iterator<Item = f32> + Clone {
        let max = self.max(choices.clone());
        choices.scan(0.0, move |sum, index| {
            // Unity's `Mathf.Exp` narrows the f64 result.
            let weight = libm::exp(f64::from(self.get(index) - max)) as f32;
            // A subnormal weight would count on some threads and be flushed on others.
            *sum += if weight.is_normal() { weight } else { 0.0 };
            Some(*sum)
        })
    }
}
