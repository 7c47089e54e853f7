//! The parts of ONNX's protocol buffers that tree models use.

use std::borrow::Cow;

use prost::Message;
use prost::bytes::Bytes;

use crate::import::quoted;
use crate::{Error, Label, Result};

pub const FLOAT: i32 = 1;
pub const UINT8: i32 = 2;
pub const INT32: i32 = 6;
pub const INT64: i32 = 7;
pub const STRING: i32 = 8;
pub const DOUBLE: i32 = 11;

#[derive(Message)]
pub struct Model {
    #[prost(string, tag = "2")]
    pub producer_name: String,
    #[prost(string, tag = "3")]
    pub producer_version: String,
    #[prost(message, tag = "7")]
    pub graph: Option<Graph>,
}

#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
    #[prost(message, repeated, tag = "5")]
    pub initializers: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub inputs: Vec<Port>,
    #[prost(message, repeated, tag = "12")]
    pub outputs: Vec<Port>,
}

#[derive(Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub outputs: Vec<String>,
    #[prost(string, tag = "4")]
    pub op_type: String,
    #[prost(message, repeated, tag = "5")]
    attributes: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

#[derive(Message)]
struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, tag = "3")]
    integer: i64,
    #[prost(bytes = "bytes", tag = "4")]
    text: Bytes,
    #[prost(message, boxed, tag = "5")]
    tensor: Option<Box<Tensor>>,
    #[prost(float, repeated, tag = "7")]
    floats: Vec<f32>,
    #[prost(int64, repeated, tag = "8")]
    integers: Vec<i64>,
    #[prost(bytes = "bytes", repeated, tag = "9")]
    texts: Vec<Bytes>,
}

#[derive(Message)]
pub struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    pub dimensions: Vec<i64>,
    #[prost(int32, tag = "2")]
    data_type: i32,
    #[prost(float, repeated, tag = "4")]
    floats: Vec<f32>,
    #[prost(int32, repeated, tag = "5")]
    small_integers: Vec<i32>,
    #[prost(bytes = "bytes", repeated, tag = "6")]
    texts: Vec<Bytes>,
    #[prost(int64, repeated, tag = "7")]
    integers: Vec<i64>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "bytes", tag = "9")]
    raw: Bytes,
    #[prost(double, repeated, tag = "10")]
    doubles: Vec<f64>,
    #[prost(bool, tag = "14")]
    is_external: bool,
}

/// An input or an output of the graph.
#[derive(Message)]
pub struct Port {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, tag = "2")]
    kind: Option<Type>,
}

#[derive(Message)]
struct Type {
    #[prost(message, tag = "1")]
    tensor: Option<TensorType>,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    data_type: i32,
    #[prost(message, tag = "2")]
    shape: Option<Shape>,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    dimensions: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(uint64, tag = "1")]
    size: u64,
}

impl Port {
    pub fn data_type(&self) -> Option<i32> {
        Some(self.kind.as_ref()?.tensor.as_ref()?.data_type)
    }

    /// The size of the last dimension, if it is fixed.
    pub fn width(&self) -> Option<usize> {
        let shape = self.kind.as_ref()?.tensor.as_ref()?.shape.as_ref()?;
        shape.dimensions.last()?.size.try_into().ok().filter(|&size| size > 0)
    }
}

/// An absent list is empty.
impl Node {
    pub fn integer(&self, name: &str) -> Option<i64> {
        self.attribute(name).map(|attribute| attribute.integer)
    }

    pub fn text(&self, name: &str) -> Option<Cow<'_, str>> {
        self.attribute(name).map(|attribute| String::from_utf8_lossy(&attribute.text))
    }

    pub fn tensor(&self, name: &str) -> Option<&Tensor> {
        self.attribute(name)?.tensor.as_deref()
    }

    pub fn integers(&self, name: &str) -> &[i64] {
        self.attribute(name).map_or(&[], |attribute| &attribute.integers)
    }

    pub fn texts(&self, name: &str) -> &[Bytes] {
        self.attribute(name).map_or(&[], |attribute| &attribute.texts)
    }

    /// A list of floats or a tensor, under `name` or its twin `name_as_tensor`.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        match self.tensor(&format!("{name}_as_tensor")).or(self.tensor(name)) {
            Some(tensor) => tensor.numbers(),
            None => Ok(widen(self.attribute(name).map_or(&[], |attribute| &attribute.floats))),
        }
    }

    /// The labels of a classifier or a `ZipMap`.
    pub fn labels(&self) -> Vec<Label> {
        let integers = self.integers("classlabels_int64s").iter().map(|&label| label.into());
        integers.chain(self.texts("classlabels_strings").iter().map(text_label)).collect()
    }

    fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }
}

impl Tensor {
    pub fn numbers(&self) -> Result<Vec<f64>> {
        let name = || quoted(&self.name);
        if self.is_external {
            return Err(Error::unsupported(format!("tensor {} is kept in another file", name())));
        }
        // Values are either raw bytes or listed, and the other place is empty.
        Ok(match self.data_type {
            FLOAT => [widen(&self.floats), self.decode(|raw| f32::from_le_bytes(raw).into())],
            DOUBLE => [self.doubles.clone(), self.decode(f64::from_le_bytes)],
            UINT8 => [widen(&self.small_integers), widen(&self.raw)],
            INT32 => {
                [widen(&self.small_integers), self.decode(|raw| i32::from_le_bytes(raw).into())]
            }
            INT64 => [
                self.integers.iter().map(|&value| value as f64).collect(),
                self.decode(|raw| i64::from_le_bytes(raw) as f64),
            ],
            other => {
                let cause =
                    format!("tensor {} has data type {other}, which Arbolet cannot use", name());
                return Err(Error::unsupported(cause));
            }
        }
        .concat())
    }

    pub fn labels(&self) -> Result<Vec<Label>> {
        Ok(match self.data_type {
            STRING => self.texts.iter().map(text_label).collect(),
            FLOAT | DOUBLE => self.numbers()?.into_iter().map(Label::from).collect(),
            _ => self.numbers()?.into_iter().map(|label| Label::Integer(label as i64)).collect(),
        })
    }

    fn decode<const N: usize>(&self, value: impl Fn([u8; N]) -> f64) -> Vec<f64> {
        self.raw.as_chunks().0.iter().copied().map(value).collect()
    }
}

fn widen<T: Copy + Into<f64>>(values: &[T]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

fn text_label(text: &Bytes) -> Label {
    Label::Text(String::from_utf8_lossy(text).into())
}
