//! CatBoost's JSON format.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::Deserialize;
use zerocopy::little_endian::U32;

use super::counters::{Bucket, Counter, Kind, Table};
use super::features::{Categorical, Element, Features, Numeric};
use super::loss::Info;
use super::{Assembler, n_symmetric_values, unsupported_feature};
use crate::ensemble::{Ensemble, Node, Shape};
use crate::import::budget::Budget;
use crate::import::{check_length, json, quoted};
use crate::{Error, Result};

/// Looks at the first key only, since names inside any JSON model can be any text.
pub fn is_json(bytes: &[u8]) -> bool {
    let keys =
        ["ctr_data", "features_info", "model_info", "oblivious_trees", "scale_and_bias", "trees"];
    let first_key = || {
        let object = bytes.trim_ascii_start().strip_prefix(b"{")?;
        object.trim_ascii_start().strip_prefix(b"\"")?.split(|&byte| byte == b'"').next()
    };
    first_key().is_some_and(|first| keys.iter().any(|key| key.as_bytes() == first))
}

pub fn import(bytes: &[u8]) -> Result<Ensemble> {
    let document: Document = json::read(bytes)?;
    let (scale, bias) = document.scale_and_bias()?;
    let Document { features_info, ctr_data, model_info, oblivious_trees, trees, .. } = document;
    features_info.check_tables_are_kept(model_info.has_several_targets()?)?;
    let features = features_info.with_tables(ctr_data.unwrap_or_default())?;
    let budget = Budget::for_file(bytes);
    let mut assembler = Assembler::new(&features, &model_info, scale, &bias, &budget)?;
    if oblivious_trees.is_none() && trees.is_none() {
        return Err(Error::invalid_model("the model has neither `oblivious_trees` nor `trees`"));
    }
    for tree in oblivious_trees.iter().flatten() {
        let splits = tree.splits.iter().flatten().map(|split| split.split_index);
        assembler.push(assembler.symmetric(splits, &tree.leaf_values))?;
    }
    for root in trees.iter().flatten() {
        assembler.push(root.to_shape(&assembler))?;
    }
    Ok(assembler.ensemble)
}

#[derive(Deserialize)]
struct Document {
    features_info: FeaturesInfo,
    ctr_data: Option<HashMap<String, JsonTable>>,
    model_info: Info,
    oblivious_trees: Option<Vec<SymmetricTree>>,
    trees: Option<Vec<JsonNode>>,
    scale_and_bias: Option<(f64, Option<Numbers>)>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Numbers {
    One(f64),
    Many(Vec<f64>),
}

impl Numbers {
    fn as_slice(&self) -> &[f64] {
        match self {
            Self::One(number) => std::slice::from_ref(number),
            Self::Many(numbers) => numbers,
        }
    }
}

impl Document {
    fn scale_and_bias(&self) -> Result<(f64, Vec<f64>)> {
        let (scale, bias) = self.scale_and_bias.as_ref().unwrap_or(&(1.0, None));
        let bias = bias.as_ref().map_or(&[][..], Numbers::as_slice);
        let dimension = self.dimension().unwrap_or(bias.len().max(1));
        match bias {
            [] | [_] => Ok((*scale, vec![bias.first().copied().unwrap_or(0.0); dimension])),
            _ => check_length("bias", bias.len(), dimension).map(|()| (*scale, bias.to_vec())),
        }
    }

    /// The number of values in the first leaf.
    fn dimension(&self) -> Option<usize> {
        if let Some(tree) = self.oblivious_trees.iter().flatten().next() {
            let depth = tree.splits.as_ref().map_or(0, Vec::len);
            return Some(tree.leaf_values.len() / n_symmetric_values(depth, 1));
        }
        let mut path = std::iter::successors(self.trees.as_ref()?.first(), |n| n.left.as_deref());
        path.find_map(|node| Some(node.value.as_ref()?.as_slice().len()))
    }
}

#[derive(Deserialize)]
struct SymmetricTree {
    splits: Option<Vec<JsonSplit>>,
    leaf_values: Vec<f64>,
}

#[derive(Deserialize)]
struct JsonSplit {
    split_index: u32,
}

#[derive(Deserialize)]
struct JsonNode {
    split: Option<JsonSplit>,
    left: Option<Box<JsonNode>>,
    right: Option<Box<JsonNode>>,
    value: Option<Numbers>,
}

impl JsonNode {
    fn to_shape(&self, assembler: &Assembler<'_>) -> Result<Shape> {
        let mut nodes = Vec::new();
        self.push(assembler, &mut nodes, &mut 0)?;
        Ok(Shape::Branching(nodes))
    }

    /// Returns the node's index. The JSON reader has bounded the depth.
    fn push(
        &self,
        assembler: &Assembler<'_>,
        nodes: &mut Vec<Node>,
        n_leaves: &mut usize,
    ) -> Result<usize> {
        let index = nodes.len();
        match self {
            Self { value: Some(value), .. } => {
                nodes.push(Node::Leaf(assembler.leaf(*n_leaves, value.as_slice())?));
                *n_leaves += 1;
            }
            Self { split: Some(split), left: Some(left), right: Some(right), .. } => {
                // Holds the place until the children have theirs.
                nodes.push(assembler.branch(split.split_index, 0, 0)?);
                let if_false = left.push(assembler, nodes, n_leaves)?;
                let if_true = right.push(assembler, nodes, n_leaves)?;
                nodes[index] = assembler.branch(split.split_index, if_false, if_true)?;
            }
            _ => return Err(Error::invalid_model("a node has neither a value nor a whole split")),
        }
        Ok(index)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FeaturesInfo {
    float_features: Vec<JsonFeature>,
    categorical_features: Vec<JsonFeature>,
    text_features: Vec<JsonFeature>,
    embedding_features: Vec<JsonFeature>,
    ctrs: Vec<JsonCounter>,
}

#[derive(Deserialize)]
struct JsonFeature {
    flat_feature_index: u32,
    #[serde(default, alias = "feature_name")]
    feature_id: String,
    borders: Option<Vec<f32>>,
    #[serde(default)]
    has_nans: bool,
    #[serde(default)]
    nan_value_treatment: NanTreatment,
    values: Option<Vec<i32>>,
}

#[derive(Default, PartialEq, Deserialize)]
#[expect(clippy::enum_variant_names, reason = "the file spells them so")]
enum NanTreatment {
    #[default]
    AsIs,
    AsFalse,
    AsTrue,
}

#[derive(Deserialize)]
struct JsonCounter {
    identifier: String,
    elements: Vec<Element>,
    ctr_type: Kind,
    target_border_idx: usize,
    prior_numerator: f32,
    prior_denomerator: f32,
    shift: f32,
    scale: f32,
    borders: Vec<f32>,
}

#[derive(Deserialize)]
struct JsonTable {
    counter_denominator: i32,
    hash_stride: usize,
    hash_map: Vec<Cell>,
}

impl FeaturesInfo {
    /// JSON names a table without saying which target it counts, so it keeps one of those that
    /// differ only in that. Counters are sorted within each table, which shows most such losses.
    fn check_tables_are_kept(&self, has_several_targets: bool) -> Result<()> {
        let order = |c: &JsonCounter| {
            (c.target_border_idx, c.prior_numerator, c.prior_denomerator, c.shift, c.scale)
        };
        let may_be_lost = |[a, b]: &[JsonCounter; 2]| {
            a.identifier == b.identifier
                && (has_several_targets && a.ctr_type != Kind::Frequency || order(a) >= order(b))
        };
        if self.ctrs.array_windows().any(may_be_lost) {
            return Err(Error::unsupported(
                "CatBoost's JSON leaves out some of this model's counter tables; save it as .cbm",
            ));
        }
        Ok(())
    }

    fn with_tables(self, mut tables: HashMap<String, JsonTable>) -> Result<Features<'static>> {
        let refused = [(&self.text_features, "a text"), (&self.embedding_features, "an embedding")];
        if let Some((f, kind)) = refused.iter().find_map(|(all, kind)| Some((all.first()?, kind))) {
            return Err(unsupported_feature(kind, &f.feature_id, f.flat_feature_index));
        }
        let numeric = self.float_features.into_iter().map(|feature| Numeric {
            column: feature.flat_feature_index,
            missing_is_above: feature.has_nans
                && feature.nan_value_treatment == NanTreatment::AsTrue,
            name: feature.feature_id,
            borders: feature.borders.unwrap_or_default(),
        });
        let categorical = self.categorical_features.into_iter().map(|feature| Categorical {
            column: feature.flat_feature_index,
            name: feature.feature_id,
            one_hot: feature.values.unwrap_or_default(),
        });
        let (numeric, categorical) = (numeric.collect(), categorical.collect());
        let mut features = Features { numeric, categorical, ..Features::default() };

        let mut numbers = HashMap::default();
        for counter in self.ctrs {
            if let Some(table) = tables.remove(&counter.identifier) {
                numbers.insert(counter.identifier.clone(), features.tables.len());
                features.tables.push(table.unpack(counter.elements, counter.ctr_type)?);
            }
            let table = *numbers.get(&counter.identifier).ok_or_else(|| {
                Error::invalid_model(format!("counter {} has no table", quoted(counter.identifier)))
            })?;
            features.counters.push(Counter {
                table,
                class: counter.target_border_idx,
                prior_numerator: counter.prior_numerator,
                prior_denominator: counter.prior_denomerator,
                shift: counter.shift,
                scale: counter.scale,
                borders: counter.borders,
            });
        }
        Ok(features)
    }
}

impl JsonTable {
    fn unpack(self, combination: Vec<Element>, kind: Kind) -> Result<Table<'static>> {
        let corrupt = || Error::invalid_model("a `hash_map` does not follow its `hash_stride`");
        if self.hash_stride == 0 || !self.hash_map.len().is_multiple_of(self.hash_stride) {
            return Err(corrupt());
        }
        let (mut buckets, mut rows) = (Vec::new(), Vec::with_capacity(self.hash_map.len()));
        for (entry, row) in self.hash_map.chunks(self.hash_stride).zip(0u32..) {
            for (position, cell) in entry.iter().enumerate() {
                match (position, *cell) {
                    (0, Cell::Hash(hash)) => {
                        buckets.push(Bucket { hash: hash.into(), row: row.into() })
                    }
                    (1, Cell::Number(sum)) if kind == Kind::Mean => {
                        rows.push(U32::new((sum as f32).to_bits()))
                    }
                    (1.., Cell::Number(count)) => rows.push(U32::new(count as i32 as u32)),
                    _ => return Err(corrupt()),
                }
            }
        }
        Ok(Table {
            combination,
            kind,
            buckets: Cow::Owned(buckets),
            rows: Cow::Owned(rows),
            width: self.hash_stride - 1,
            denominator: self.counter_denominator,
        })
    }
}

/// An entry of a `hash_map`, where each hash, as text, precedes its numbers.
#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
enum Cell {
    Number(f64),
    #[serde(deserialize_with = "decimal")]
    Hash(u64),
}

fn decimal<'de, D: serde::Deserializer<'de>>(text: D) -> Result<u64, D::Error> {
    <&str>::deserialize(text)?.parse().map_err(serde::de::Error::custom)
}
