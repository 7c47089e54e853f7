//! Unity ML-Agents' normals: Marsaglia's polar method on `System.Random`.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::fill::{check_parameters, fill_tensor};
use super::{Error, SystemRandom, Uniform};
use crate::tensor::{AnyTensor, ElementType};

/// ML-Agents' `RandomNormal`.
#[derive(Clone, Debug, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct RandomNormal {
    /// The source of its draws.
    pub uniform: SystemRandom,
    /// The mean.
    pub mean: f32,
    /// The standard deviation.
    pub stddev: f32,
    /// The second value of the last pair, unscaled, until it is used. Then 0, which no pair holds.
    pub spare: f64,
}

impl RandomNormal {
    /// The stream of `new RandomNormal(seed, mean, stddev)`.
    pub fn new(seed: i32, mean: f32, stddev: f32) -> Result<Self, Error> {
        check_parameters(mean.into(), stddev.into())?;
        Ok(Self { uniform: SystemRandom::new(seed), mean, stddev, spare: 0.0 })
    }

    /// `NextDouble()`.
    pub fn next_double(&mut self) -> Result<f64, Error> {
        self.check()?;
        Ok(self.draw())
    }

    /// `FillTensorWithRandomNormal`: fills an `f32` or `f64` tensor in row-major order.
    pub fn fill_tensor<'a>(
        &mut self,
        tensor: impl Into<AnyTensor<'a, &'a mut [u8]>>,
    ) -> Result<(), Error> {
        let tensor = tensor.into();
        match tensor.element_type {
            ElementType::F32 => fill_tensor(tensor, |out| self.fill(out, |value| value as f32)),
            ElementType::F64 => fill_tensor(tensor, |out| self.fill(out, |value| value)),
            other => Err(Error::NotFloat(other)),
        }
    }

    fn fill<T>(&mut self, out: &mut [T], narrow: impl Fn(f64) -> T) -> Result<(), Error> {
        self.check()?;
        out.fill_with(|| narrow(self.draw()));
        Ok(())
    }

    /// The fields are public, and may have been restored from anywhere.
    fn check(&self) -> Result<(), Error> {
        check_parameters(self.mean.into(), self.stddev.into())?;
        self.uniform.check()
    }

    fn draw(&mut self) -> f64 {
        let mut value = core::mem::take(&mut self.spare);
        // A damaged state can decay to zeros, from which no pair would ever be accepted.
        while value == 0.0 && self.uniform.check().is_ok() {
            // The modulus is odd, so neither of these is ever 0.
            let u = 2.0 * self.uniform.next_double() - 1.0;
            let v = 2.0 * self.uniform.next_double() - 1.0;
            let square = u * u + v * v;
            if square < 1.0 {
                let scale = libm::sqrt(-2.0 * libm::log(square) / square);
                (value, self.spare) = (v * scale, u * scale);
            }
        }
        value * f64::from(self.stddev) + f64::from(self.mean)
    }
}
