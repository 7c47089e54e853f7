//! What a tensor operation can refuse.

use super::{MAX_RANK, MAX_SEPARATOR_LEN};

/// Why a tensor or an operation was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message explains its variant and its fields")]
pub enum Error {
    #[error("the shape has {rank} dimensions, and the most is {MAX_RANK}")]
    RankTooLarge { rank: usize },
    #[error("the shape or its strides overflow the address space")]
    ShapeOverflow,
    #[error("the shape has {rank} dimensions, but there are {strides} strides")]
    StrideCount { rank: usize, strides: usize },
    #[error("the tensor has a shape but no data")]
    NoData,
    #[error("the shape needs {needed} elements, but the data has {len}")]
    ShapeMismatch { needed: usize, len: usize },
    #[error("the result has {needed} elements, but the buffer holds {len}")]
    BufferTooSmall { needed: usize, len: usize },
    #[error("there is no memory for a result of {needed} elements")]
    OutOfMemory { needed: usize },
    #[error("{values} values need {rank} coordinates each, but there are {coordinates} in all")]
    IndexCount { values: usize, rank: usize, coordinates: usize },
    #[error("entry {entry} has index {index} on axis {axis}, whose size is {size}")]
    IndexOutOfRange { entry: usize, axis: usize, index: i64, size: usize },
    #[error("entry {entry} is out of order: indices must ascend")]
    IndexOutOfOrder { entry: usize },
    #[error("entry {entry} repeats the index before it")]
    IndexRepeated { entry: usize },
    #[error("the separator is empty")]
    EmptySeparator,
    #[error("the separator has {len} bytes, and the most is {MAX_SEPARATOR_LEN}")]
    SeparatorTooLong { len: usize },
}
