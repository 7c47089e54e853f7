//! Seeded random numbers.

mod ml_agents;
mod philox;

use arbolet_core::random::{Multinomial, Uniform};

use crate::argument::{output, reference, reference_mut, slice, slice_mut};
use crate::status::{Result, arbolet_status, guard};

/// A C struct with the fields of a generator of the core, for which no bit pattern is unsafe.
trait Generator: Sized {
    type Core;

    /// Runs a call's body on the core's own type.
    #[inline(always)]
    unsafe fn with(
        generator: *mut Self,
        body: impl FnOnce(&mut Self::Core) -> Result,
    ) -> arbolet_status {
        const { assert!(size_of::<Self>() == size_of::<Self::Core>()) };
        guard(|| body(unsafe { reference_mut(generator.cast(), "generator") }?))
    }
}

/// Rows of logits to choose actions from.
#[repr(C)]
pub struct arbolet_logits {
    /// The rows, each of which is every branch's logits end to end.
    pub values: *const f32,
    /// The number of logits in all rows.
    pub n_values: usize,
    /// The number of choices in each branch.
    pub branches: *const usize,
    /// The number of branches.
    pub n_branches: usize,
    /// For each logit, whether its action may be chosen, or NULL if all may.
    pub allowed: *const bool,
    /// The number of values at `allowed`.
    pub n_allowed: usize,
}

unsafe fn sample(
    generator: impl Uniform,
    cumulative: *const f32,
    len: usize,
    choice: *mut usize,
) -> Result {
    let (cumulative, choice) =
        unsafe { (slice(cumulative, len, "cumulative")?, output(choice, "choice")?) };
    choice.write(Multinomial(generator).sample(cumulative)?);
    Ok(())
}

unsafe fn sample_logits(
    generator: impl Uniform,
    logits: *const arbolet_logits,
    actions: *mut usize,
    actions_len: usize,
) -> Result {
    unsafe {
        let logits = reference(logits, "logits")?;
        // A Rust `bool` must never hold another byte.
        let mask = slice(logits.allowed.cast::<u8>(), logits.n_allowed, "allowed")?;
        if mask.iter().any(|&byte| byte > 1) {
            return Err(arbolet_status::InvalidArgument.because("`allowed` is not all 0 or 1"));
        }
        let allowed = slice(logits.allowed, logits.n_allowed, "allowed")?;
        Multinomial(generator).sample_logits(
            slice(logits.values, logits.n_values, "values")?,
            slice(logits.branches, logits.n_branches, "branches")?,
            (!logits.allowed.is_null()).then_some(allowed),
            slice_mut(actions, actions_len, "actions")?,
        )?;
    }
    Ok(())
}
