//! The `.cbm` format: the model as one FlatBuffer, then one for each counter table.
//!
//! Fields are read by their numbers in CatBoost's `model.fbs`, `features.fbs` and `ctr_data.fbs`.

mod counters;
mod flatbuffer;
mod trees;

use zerocopy::little_endian::{F32, F64, I32, U32};

use self::counters::read_counters;
use self::flatbuffer::Object;
use self::trees::read_trees;
use super::features::{Categorical, Features, Numeric};
use super::loss::{Info, parse};
use super::{Assembler, unsupported_feature};
use crate::ensemble::Ensemble;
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
    let mut file = Cursor::new(bytes);
    file.value::<[u8; MAGIC.len()]>("the magic number")?;
    let core = next_buffer(&mut file, "the model")?;
    let format = core.list(0)?;
    if format != FORMAT {
        return Err(Error::unsupported(format!("unknown .cbm version {}", quoted(format))));
    }
    let model = core.object(1)?;
    let features = read_features(&model, &mut file)?;
    let scale = model.scalar(field::SCALE, F64::new(1.0))?.get();
    let (info, bias) = (read_info(&core)?, read_bias(&model)?);
    let mut assembler = Assembler::new(&features, &info, scale, &bias)?;
    read_trees(&model, &mut assembler)?;
    Ok(assembler.ensemble)
}

fn next_buffer<'a>(file: &mut Cursor<'a>, what: &str) -> Result<Object<'a>> {
    let length = file.value::<U32>(what)?.get();
    Object::root(file.values(length.into(), what)?)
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

fn read_features<'a>(model: &Object<'a>, file: &mut Cursor<'a>) -> Result<Features<'a>> {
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
        read_counters(model, file, &mut features)?;
    }
    Ok(features)
}
