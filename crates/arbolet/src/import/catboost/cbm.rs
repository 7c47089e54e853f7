//! The `.cbm` format: the model as one FlatBuffer, then one for each counter table.
//!
//! Fields are read by their numbers in CatBoost's `model.fbs`, `features.fbs` and `ctr_data.fbs`.

use foldhash::HashMap;
use zerocopy::little_endian::{F32, F64, I32, U16, U32};
use zerocopy::{FromBytes, Immutable, Unaligned};

use super::counters::{Counter, Kind, Table};
use super::features::{Categorical, Element, Features, Numeric};
use super::flatbuffer::Object;
use super::loss::{Info, parse};
use super::{Assembler, n_symmetric_values, unsupported_feature};
use crate::ensemble::{Ensemble, Node, Shape};
use crate::import::budget::Budget;
use crate::import::cursor::Cursor;
use crate::import::{check_length, check_outputs, quoted};
use crate::{Error, Result};

const MAGIC: &[u8] = b"CBM1";
/// Spelled as CatBoost spells it.
const FORMAT: &[u8] = b"FlabuffersModel_v1";

/// The fields of `TModelTrees`.
mod field {
    pub const DIMENSION: usize = 0;
    pub const SPLITS: usize = 1;
    pub const TREE_SIZES: usize = 2;
    pub const CATEGORICAL: usize = 4;
    pub const NUMERIC: usize = 5;
    pub const ONE_HOT: usize = 6;
    pub const COUNTERS: usize = 7;
    pub const LEAF_VALUES: usize = 8;
    pub const STEPS: usize = 10;
    pub const NODE_VALUES: usize = 11;
    pub const TEXT: usize = 12;
    pub const SCALE: usize = 14;
    pub const BIAS: usize = 15;
    pub const BIASES: usize = 16;
    pub const EMBEDDINGS: usize = 18;
}

pub fn is_cbm(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

pub fn import(bytes: &[u8]) -> Result<Ensemble> {
    let (mut file, budget) = (Cursor::new(bytes), Budget::for_file(bytes));
    file.value::<[u8; MAGIC.len()]>("the magic number")?;
    let core = next_buffer(&mut file, "the model", &budget)?;
    let format = core.list(0)?;
    if format != FORMAT {
        return Err(Error::unsupported(format!("unknown .cbm version {}", quoted(format))));
    }
    let model = core.object(1)?;
    let features = read_features(&model, &mut file, &budget)?;
    let scale = model.scalar(field::SCALE, F64::new(1.0))?.get();
    let (info, bias) = (read_info(&core)?, read_bias(&model)?);
    let mut assembler = Assembler::new(&features, &info, scale, &bias, &budget)?;
    read_trees(&model, &mut assembler)?;
    Ok(assembler.ensemble)
}

fn next_buffer<'a>(file: &mut Cursor<'a>, what: &str, budget: &'a Budget) -> Result<Object<'a>> {
    let length = file.value::<U32>(what)?.get();
    Object::root(file.values(length.into(), what)?, budget)
}

fn read_info(core: &Object<'_>) -> Result<Info> {
    let mut info = Info::default();
    core.objects(2, |entry| {
        let key = entry.text(0)?;
        match key.as_str() {
            "params" => info.params = parse(&key, entry.list(1)?)?,
            "class_params" | "multiclass_params" => {
                info.class_params = parse(&key, entry.list(1)?)?
            }
            "loss_function" => info.loss_function = Some(entry.text(1)?),
            "binclass_probability_threshold" => {
                info.binclass_probability_threshold = Some(entry.text(1)?);
            }
            "catboost_version_info" => info.catboost_version_info = entry.text(1)?,
            _ => {}
        }
        Ok(())
    })?;
    Ok(info)
}

fn read_bias(model: &Object<'_>) -> Result<Vec<f64>> {
    let dimension = check_outputs(index(model, field::DIMENSION)? as usize)?;
    let biases = model.list::<F64>(field::BIASES)?;
    if biases.is_empty() {
        return Ok(vec![model.scalar(field::BIAS, F64::ZERO)?.get(); dimension]);
    }
    check_length("MultiBias", biases.len(), dimension)?;
    Ok(biases.iter().map(|bias| bias.get()).collect())
}

fn index(object: &Object<'_>, field: usize) -> Result<u32> {
    Ok(object.scalar(field, U32::MAX_VALUE)?.get())
}

fn floats(object: &Object<'_>, field: usize) -> Result<Vec<f32>> {
    Ok(object.list::<F32>(field)?.iter().map(|value| value.get()).collect())
}

fn read_features<'a>(
    model: &Object<'a>,
    file: &mut Cursor<'a>,
    budget: &'a Budget,
) -> Result<Features<'a>> {
    for (field, kind) in [(field::TEXT, "a text"), (field::EMBEDDINGS, "an embedding")] {
        model
            .objects::<()>(field, |f| Err(unsupported_feature(kind, &f.text(2)?, index(&f, 1)?)))?;
    }
    let numeric = model.objects(field::NUMERIC, |feature| {
        const AS_TRUE: u8 = 2;
        let (has_nans, treatment) = (feature.scalar(0, 0u8)? != 0, feature.scalar(5, 0u8)?);
        Ok(Numeric {
            column: index(&feature, 2)?,
            borders: floats(&feature, 3)?,
            name: feature.text(4)?,
            missing_is_above: has_nans && treatment == AS_TRUE,
        })
    })?;
    let mut categorical = model.objects(field::CATEGORICAL, |feature| {
        Ok(Categorical { column: index(&feature, 1)?, name: feature.text(2)?, one_hot: Vec::new() })
    })?;
    let mut previous = None;
    model.objects(field::ONE_HOT, |one_hot| {
        let place = index(&one_hot, 0)? as usize;
        let in_order = previous.replace(place) < Some(place);
        let feature = categorical.get_mut(place).filter(|_| in_order).ok_or_else(|| {
            Error::invalid_model(format!("one-hot feature {place} is unknown or out of order"))
        })?;
        feature.one_hot = one_hot.list::<I32>(1)?.iter().map(|hash| hash.get()).collect();
        Ok(())
    })?;
    let mut features = Features { numeric, categorical, ..Features::default() };
    if !model.list::<U32>(field::COUNTERS)?.is_empty() {
        read_counters(model, file, budget, &mut features)?;
    }
    Ok(features)
}

fn read_counters<'a>(
    model: &Object<'a>,
    file: &mut Cursor<'a>,
    budget: &'a Budget,
    features: &mut Features<'a>,
) -> Result<()> {
    let mut numbers = HashMap::default();
    for _ in 0..file.value::<U32>("the number of counter tables")?.get() {
        let table = next_buffer(file, "a counter table", budget)?;
        let identity = Identity::read(&table.object(0)?)?;
        let kind = identity.kind()?;
        features.tables.push(Table {
            combination: identity.combination(),
            kind,
            buckets: table.blob(1)?.into(),
            rows: table.blob(2)?.into(),
            denominator: table.scalar(3, I32::ZERO)?.get(),
            width: match kind {
                Kind::Borders | Kind::Buckets => index(&table, 4)? as usize,
                Kind::Mean => 2,
                Kind::Frequency => 1,
            },
        });
        numbers.insert(identity, features.tables.len() - 1);
    }
    features.counters = model.objects(field::COUNTERS, |feature| {
        let counter = feature.object(0)?;
        let float = |field, default| counter.scalar(field, F32::new(default)).map(F32::get);
        let table = numbers.get(&Identity::read(&counter.object(0)?)?);
        Ok(Counter {
            table: *table.ok_or_else(|| Error::invalid_model("a counter has no table"))?,
            class: counter.scalar(1, U32::ZERO)?.get() as usize,
            prior_numerator: float(2, 0.0)?,
            prior_denominator: float(3, 1.0)?,
            shift: float(4, 0.0)?,
            scale: float(5, 1.0)?,
            borders: floats(&feature, 1)?,
        })
    })?;
    Ok(())
}

/// What links a counter to its table.
#[derive(PartialEq, Eq, Hash)]
struct Identity<'a> {
    categories: &'a [U32],
    /// Features, each with the bits of a border.
    borders: &'a [[U32; 2]],
    /// Features, each with a hash.
    one_hots: &'a [[U32; 2]],
    kind: u8,
    target_classifier: u32,
}

impl<'a> Identity<'a> {
    fn read(base: &Object<'a>) -> Result<Self> {
        let combination = base.object(0)?;
        Ok(Self {
            categories: combination.list(0)?,
            borders: combination.list(1)?,
            one_hots: combination.list(2)?,
            kind: base.scalar(1, 0)?,
            target_classifier: base.scalar(2, U32::ZERO)?.get(),
        })
    }

    fn kind(&self) -> Result<Kind> {
        match self.kind {
            0 => Ok(Kind::Borders),
            1 => Ok(Kind::Buckets),
            2 | 3 => Ok(Kind::Mean),
            4 | 5 => Ok(Kind::Frequency),
            other => Err(Error::unsupported(format!("unknown counter type {other}"))),
        }
    }

    fn combination(&self) -> Vec<Element> {
        let categories = self.categories.iter();
        let categories =
            categories.map(|index| Element::Category { cat_feature_index: index.get() });
        let borders = self.borders.iter().map(|[index, bits]| Element::Above {
            float_feature_index: index.get(),
            border: f32::from_bits(bits.get()),
        });
        let one_hots = self.one_hots.iter().map(|[index, hash]| Element::Is {
            cat_feature_index: index.get(),
            value: hash.get() as i32,
        });
        categories.chain(borders).chain(one_hots).collect()
    }
}

/// How far ahead a node's children are. At 0 the row ends in the node's own leaf.
#[derive(Clone, Copy, FromBytes, Immutable, Unaligned)]
#[repr(C)]
struct Step {
    if_false: U16,
    if_true: U16,
}

fn read_trees(model: &Object<'_>, assembler: &mut Assembler<'_>) -> Result<()> {
    let (mut splits, mut values) =
        (model.list::<U32>(field::SPLITS)?, model.list(field::LEAF_VALUES)?);
    let (mut steps, mut starts) = (model.list(field::STEPS)?, model.list(field::NODE_VALUES)?);
    let is_symmetric = steps.is_empty();
    for size in model.list::<U32>(field::TREE_SIZES)? {
        let size = size.get() as usize;
        let mut read = || {
            let splits = take(&mut splits, size)?;
            if is_symmetric {
                let n_values = n_symmetric_values(size, assembler.outputs.n_stored());
                assembler.symmetric(splits.iter().map(|s| s.get()), take(&mut values, n_values)?)
            } else {
                branching(
                    assembler,
                    splits,
                    take(&mut steps, size)?,
                    take(&mut starts, size)?,
                    values,
                )
            }
        };
        let shape = read();
        assembler.push(shape)?;
    }
    Ok(())
}

fn take<'a, T>(items: &mut &'a [T], count: usize) -> Result<&'a [T]> {
    items.split_off(..count).ok_or_else(|| Error::invalid_model("its splits or leaves are missing"))
}

/// `starts` tells where each node's own leaf, if it has one, begins in `values`.
fn branching(
    assembler: &Assembler<'_>,
    splits: &[U32],
    steps: &[Step],
    starts: &[U32],
    values: &[F64],
) -> Result<Shape> {
    let width = assembler.outputs.n_stored();
    let first = starts.iter().min().map_or(0, |first| first.get() as usize);
    let leaf = |node: usize| -> Result<Node> {
        let start = starts[node].get() as usize;
        let values = take(&mut values.get(start..).unwrap_or_default(), width)?;
        Ok(Node::Leaf(assembler.leaf((start - first) / width, values)?))
    };
    let (mut nodes, mut own_leaves) = (Vec::with_capacity(2 * steps.len()), Vec::new());
    for (node, step) in steps.iter().enumerate() {
        let own_leaf = steps.len() + own_leaves.len();
        let offsets = [step.if_false, step.if_true].map(|offset| usize::from(offset.get()));
        if offsets.iter().any(|offset| node + offset >= steps.len()) {
            return Err(Error::invalid_model(format!("node {node} leads out of the tree")));
        }
        if offsets == [0, 0] {
            nodes.push(leaf(node)?);
            continue;
        }
        if offsets.contains(&0) {
            own_leaves.push(leaf(node)?);
        }
        let [if_false, if_true] =
            offsets.map(|offset| if offset == 0 { own_leaf } else { node + offset });
        nodes.push(assembler.branch(splits[node].get(), if_false, if_true)?);
    }
    nodes.append(&mut own_leaves);
    Ok(Shape::Branching(nodes))
}
