//! `arbolet.random`.

use arbolet::random::{self, Uniform};
use numpy::prelude::*;
use numpy::{AllowTypeChange, PyArrayDyn, PyArrayLike1, PyArrayLikeDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use zerocopy::{FromBytes, IntoBytes};

use crate::array::{Array, View};
use crate::error::OrRaise;

/// The fast stream. Each value depends on the seed, the stream and the position alone.
#[pyclass(eq, module = "arbolet.random")]
#[derive(PartialEq)]
pub struct Philox(random::Philox);

#[pymethods]
impl Philox {
    #[new]
    #[pyo3(signature = (seed, stream = 0, position = 0))]
    fn new(seed: u64, stream: u64, position: u64) -> Self {
        Self(random::Philox { seed, stream, position })
    }

    /// The number of the next value. Set it to seek.
    #[getter]
    fn position(&self) -> u64 {
        self.0.position
    }

    #[setter]
    fn set_position(&mut self, position: u64) {
        self.0.position = position;
    }

    /// A new array of the next normals. `dtype` is float32 or, by default, float64.
    #[pyo3(signature = (shape, mean = 0.0, stddev = 1.0, dtype = None))]
    fn normal<'py>(
        &mut self,
        shape: &Bound<'py, PyAny>,
        mean: f64,
        stddev: f64,
        dtype: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Array<'py>> {
        let out = empty(shape, dtype)?;
        self.fill(&out, mean, stddev)?;
        Ok(out)
    }

    /// Fills a float32 or float64 array with the next normals, in row-major order.
    #[pyo3(signature = (out, mean = 0.0, stddev = 1.0))]
    fn fill(&mut self, out: &Array<'_>, mean: f64, stddev: f64) -> PyResult<()> {
        random::fill_tensor(&mut self.0, mean, stddev, View::new(out)?.tensor_mut()?).or_raise()
    }

    fn __getnewargs__(&self) -> (u64, u64, u64) {
        (self.0.seed, self.0.stream, self.0.position)
    }

    fn __repr__(&self) -> String {
        format!("Philox{:?}", self.__getnewargs__())
    }
}

/// .NET's seeded `System.Random`.
#[pyclass(module = "arbolet.random")]
pub struct SystemRandom(random::SystemRandom);

#[pymethods]
impl SystemRandom {
    #[new]
    fn new(seed: i32) -> Self {
        Self(random::SystemRandom::new(seed))
    }

    /// `Next()`.
    fn next_int(&mut self) -> i32 {
        self.0.next_int()
    }

    /// `NextDouble()`.
    fn next_double(&mut self) -> f64 {
        self.0.next_double()
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> Reduced<'py> {
        reduce(this, this.borrow().0.as_bytes())
    }

    fn __setstate__(&mut self, state: &[u8]) -> PyResult<()> {
        restore(&mut self.0, state)
    }
}

/// Unity ML-Agents' `RandomNormal`.
#[pyclass(module = "arbolet.random")]
pub struct RandomNormal(random::RandomNormal);

#[pymethods]
impl RandomNormal {
    #[new]
    #[pyo3(signature = (seed, mean = 0.0, stddev = 1.0))]
    fn new(seed: i32, mean: f32, stddev: f32) -> PyResult<Self> {
        random::RandomNormal::new(seed, mean, stddev).map(Self).or_raise()
    }

    /// `NextDouble()`.
    fn next_double(&mut self) -> PyResult<f64> {
        self.0.next_double().or_raise()
    }

    /// A new array of the next normals. `dtype` is float32 or, by default, float64.
    #[pyo3(signature = (shape, dtype = None))]
    fn normal<'py>(
        &mut self,
        shape: &Bound<'py, PyAny>,
        dtype: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Array<'py>> {
        let out = empty(shape, dtype)?;
        self.fill(&out)?;
        Ok(out)
    }

    /// Fills a float32 or float64 array with the next normals, in row-major order.
    fn fill(&mut self, out: &Array<'_>) -> PyResult<()> {
        self.0.fill_tensor(View::new(out)?.tensor_mut()?).or_raise()
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> Reduced<'py> {
        reduce(this, this.borrow().0.as_bytes())
    }

    fn __setstate__(&mut self, state: &[u8]) -> PyResult<()> {
        restore(&mut self.0, state)
    }
}

/// Unity ML-Agents' `Multinomial`, from a seed or on a generator that you keep.
#[pyclass(frozen, module = "arbolet.random")]
pub struct Multinomial(Generator);

#[derive(FromPyObject, IntoPyObjectRef)]
enum Generator {
    Philox(Py<Philox>),
    SystemRandom(Py<SystemRandom>),
}

impl Multinomial {
    fn draw<R>(
        &self,
        py: Python<'_>,
        draw: impl FnOnce(random::Multinomial<&mut dyn Uniform>) -> Result<R, random::Error>,
    ) -> PyResult<R> {
        match &self.0 {
            Generator::Philox(own) => draw(random::Multinomial(&mut own.try_borrow_mut(py)?.0)),
            Generator::SystemRandom(own) => {
                draw(random::Multinomial(&mut own.try_borrow_mut(py)?.0))
            }
        }
        .or_raise()
    }
}

#[pymethods]
impl Multinomial {
    #[new]
    fn new(source: &Bound<'_, PyAny>) -> PyResult<Self> {
        let seeded = |_| {
            Py::new(source.py(), SystemRandom::new(source.extract()?)).map(Generator::SystemRandom)
        };
        source.extract().or_else(seeded).map(Self)
    }

    /// Chooses an index from cumulative weights, which need not end at 1.
    fn sample(&self, cumulative: PyArrayLike1<'_, f32, AllowTypeChange>) -> PyResult<usize> {
        let weights = cumulative.as_array().to_vec();
        self.draw(cumulative.py(), |mut multinomial| multinomial.sample(&weights))
    }

    /// Chooses an action in each branch of each row of logits.
    ///
    /// `branches` has the number of choices in each branch; by default a row is one branch. False
    /// in `allowed`, which has the shape of `logits`, forbids an action.
    #[pyo3(signature = (logits, branches = None, allowed = None))]
    fn sample_logits<'py>(
        &self,
        logits: PyArrayLikeDyn<'py, f32, AllowTypeChange>,
        branches: Option<Vec<usize>>,
        allowed: Option<PyArrayLikeDyn<'py, bool, AllowTypeChange>>,
    ) -> PyResult<Bound<'py, PyArrayDyn<i64>>> {
        let (&row_len, rows) = logits.shape().split_last().unwrap_or((&1, &[]));
        let branches = branches.unwrap_or(vec![row_len]);
        if branches.iter().fold(0, |sum: usize, &size| sum.saturating_add(size)) != row_len {
            let cause =
                format!("the branches {branches:?} do not add up to a row's {row_len} logits");
            return Err(PyValueError::new_err(cause));
        }
        if allowed.as_ref().is_some_and(|allowed| allowed.shape() != logits.shape()) {
            return Err(PyValueError::new_err("the mask does not have the shape of the logits"));
        }
        let values: Vec<_> = logits.as_array().iter().copied().collect();
        let allowed: Option<Vec<_>> = allowed.map(|mask| mask.as_array().iter().copied().collect());
        let shape = [rows, &[branches.len()]].concat();
        let mut actions = vec![0; shape.iter().product()];
        self.draw(logits.py(), |mut multinomial| {
            multinomial.sample_logits(&values, &branches, allowed.as_deref(), &mut actions)
        })?;
        let actions = actions.into_iter().map(|action| action as i64);
        numpy::PyArray1::from_iter(logits.py(), actions).reshape(shape)
    }

    fn __getnewargs__(&self) -> (&Generator,) {
        (&self.0,)
    }
}

fn empty<'py>(
    shape: &Bound<'py, PyAny>,
    dtype: Option<&Bound<'py, PyAny>>,
) -> PyResult<Array<'py>> {
    Ok(shape.py().import("numpy")?.call_method1("empty", (shape, dtype))?.cast_into()?)
}

/// For `pickle`: the class, a seed to make it from, and the state that then replaces the seed's.
type Reduced<'py> = (Bound<'py, pyo3::types::PyType>, (i32,), Bound<'py, PyBytes>);

fn reduce<'py>(generator: &Bound<'py, PyAny>, state: &[u8]) -> Reduced<'py> {
    (generator.get_type(), (0,), PyBytes::new(generator.py(), state))
}

fn restore<G: FromBytes>(generator: &mut G, state: &[u8]) -> PyResult<()> {
    *generator = G::read_from_bytes(state)
        .map_err(|_| PyValueError::new_err("this is not the state of such a generator"))?;
    Ok(())
}
