//! From strings to a sparse tensor of tokens.

use arbolet_core::tensor::{Separator, Split, SplitOptions, Tensor};

use super::arbolet_tensor;
use crate::argument::{self, Enum, optional, output, reference, slice, slice_mut, utf8};
use crate::status::{Result, arbolet_status, guard};
use crate::value::{arbolet_string, arbolet_type};

/// What splits a string.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum arbolet_split_at {
    /// Any one character that Python's `str.isspace` accepts.
    Whitespace = 0,
    /// The separator. Matches are found from the left and do not overlap.
    Substring = 1,
    /// Any one of the separator's characters.
    AnyOf = 2,
}

impl Enum for arbolet_split_at {
    const ALL: &[Self] = &[Self::Whitespace, Self::Substring, Self::AnyOf];
}

/// How to split. Zeros give Python's `str.split()`, and so does a NULL pointer to this.
#[repr(C)]
pub struct arbolet_split_options {
    /// `sizeof(arbolet_split_options)`.
    pub size: usize,
    /// An `arbolet_split_at`.
    pub split_at: i32,
    /// Not 0 if empty tokens stay. One that is dropped does not count as a split.
    pub keep_empty: i32,
    /// 1 to 256 bytes, or none when splitting at white space.
    pub separator: arbolet_string,
    /// The most splits of one string, whose rest is then its last token, or NULL for no limit.
    pub max_splits: *const usize,
}

impl arbolet_split_options {
    unsafe fn read<'a>(options: *const Self) -> Result<SplitOptions<'a>> {
        let Some(options) = unsafe { argument::options(options) }? else {
            return Ok(SplitOptions::whitespace());
        };
        let text = utf8(unsafe { options.separator.read("separator") }?, "separator")?;
        Ok(SplitOptions {
            separator: match arbolet_split_at::from_c(options.split_at, "split_at")? {
                arbolet_split_at::Whitespace if !text.is_empty() => {
                    let cause = "there is a separator, but `split_at` says white space";
                    return Err(arbolet_status::InvalidArgument.because(cause));
                }
                arbolet_split_at::Whitespace => Separator::Whitespace,
                arbolet_split_at::Substring => Separator::Substring(text),
                arbolet_split_at::AnyOf => Separator::AnyOf(text),
            },
            keep_empty: options.keep_empty != 0,
            max_splits: unsafe { optional(options.max_splits, "max_splits") }?,
        })
    }
}

/// Counts, and gives the sizes if `write` succeeds.
unsafe fn count_and(
    strings: *const arbolet_tensor,
    options: *const arbolet_split_options,
    n_tokens: *mut usize,
    dense_shape: *mut usize,
    write: impl FnOnce(&Split<'_, arbolet_string>) -> Result,
) -> arbolet_status {
    guard(|| unsafe {
        let (view, n_tokens) = (reference(strings, "strings")?, output(n_tokens, "n_tokens")?);
        if arbolet_type::from_c(view.value_type, "value_type")? != arbolet_type::String {
            return Err(arbolet_status::WrongType.because("only strings can be split"));
        }
        let data = slice(view.data.cast::<arbolet_string>(), view.data_len(), "data")?;
        let strings = Tensor::with_layout(data, view.layout()?)?;
        strings.iter().try_for_each(|string| string.read("a string's data").map(drop))?;
        let split = Split::new(crate::level(), &strings, arbolet_split_options::read(options)?)?;
        let dense_shape = slice_mut(dense_shape, split.dense_shape().len(), "dense_shape")?;
        write(&split)?;
        dense_shape.iter_mut().zip(split.dense_shape()).for_each(|(slot, size)| *slot = *size);
        n_tokens.write(split.count());
        Ok(())
    })
}

/// Counts the tokens of a tensor of strings, and writes `rank + 1` sizes to `dense_shape`: the
/// tensor's own, and then the most tokens in one string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_string_split_count(
    strings: *const arbolet_tensor,
    options: *const arbolet_split_options,
    n_tokens: *mut usize,
    dense_shape: *mut usize,
) -> arbolet_status {
    unsafe { count_and(strings, options, n_tokens, dense_shape, |_| Ok(())) }
}

/// Does the same, and writes each token, which borrows from its string, and a row of its `rank + 1`
/// coordinates. The results are the parts of an `arbolet_sparse`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_string_split(
    strings: *const arbolet_tensor,
    options: *const arbolet_split_options,
    indices: *mut i64,
    indices_len: usize,
    tokens: *mut arbolet_string,
    tokens_len: usize,
    n_tokens: *mut usize,
    dense_shape: *mut usize,
) -> arbolet_status {
    unsafe {
        count_and(strings, options, n_tokens, dense_shape, |split| {
            let indices = slice_mut(indices, indices_len, "indices")?;
            Ok(split.write(indices, slice_mut(tokens, tokens_len, "tokens")?)?)
        })
    }
}
