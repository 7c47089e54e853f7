//! The binary format that XGBoost wrote up to 3.0: C structs, little-endian, one after another.

use zerocopy::little_endian::{F32, I32, U32, U64};
use zerocopy::{FromBytes, Immutable, KnownLayout};

use super::document::{
    Attributes, Booster, Document, Learner, LearnerParam, Named, Trees, TreesParam,
};
use super::linear_booster;
use super::release::{Release, UNKNOWN_PATCH};
use super::scalar::{BaseScore, Count, Single};
use super::tree::{Tree, numeric_node};
use crate::{Error, Result};

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct LearnerHeader {
    base_score: F32,
    num_feature: U32,
    num_class: U32,
    has_attributes: U32,
    _has_metrics: U32,
    major: U32,
    minor: U32,
    num_target: U32,
    _reserved: [U32; 26],
}

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct BoosterHeader {
    num_trees: U32,
    /// The number of roots, which is 0 or 1, before 1.6.
    num_parallel_tree: U32,
    _reserved: [U32; 38],
}

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct TreeHeader {
    num_roots: U32,
    num_nodes: U32,
    _num_deleted: U32,
    _max_depth: U32,
    _num_feature: U32,
    size_leaf_vector: U32,
    _reserved: [U32; 31],
}

#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct NodeRecord {
    _parent: I32,
    children: [I32; 2],
    /// The top bit says that missing values go left.
    feature: U32,
    value: F32,
}

type NodeStatistics = [U32; 4];

/// The format has no dependable magic number, so this looks for the objective's name.
pub fn is_binary(bytes: &[u8]) -> bool {
    let mut reader = Reader::new(bytes);
    let name = reader.one::<LearnerHeader>().and_then(|_| reader.counted::<u8>());
    bytes.starts_with(b"binf")
        || name.is_ok_and(|name| name.contains(&b':') && name.iter().all(u8::is_ascii_graphic))
}

pub fn read(bytes: &[u8]) -> Result<Document> {
    let mut reader = Reader::new(bytes);
    let header: &LearnerHeader = reader.one()?;
    let release = Release(header.major.get(), header.minor.get(), UNKNOWN_PATCH);
    let objective = Named { name: reader.text()? };
    let gradient_booster = reader.booster(release)?;
    let has_attributes = header.has_attributes != 0;
    let learner = Learner {
        attributes: if has_attributes { reader.attributes()? } else { Attributes::default() },
        feature_names: Vec::new(),
        gradient_booster,
        learner_model_param: LearnerParam {
            base_score: BaseScore(vec![header.base_score.get()]),
            num_class: count(header.num_class),
            num_feature: count(header.num_feature),
            num_target: count(header.num_target),
        },
        objective,
    };
    Ok(Document { learner: Some(learner), version: Some(release), snapshot: None })
}

fn count(field: U32) -> Count {
    Count(field.get() as usize)
}

struct Reader<'a> {
    rest: &'a [u8],
    file_length: usize,
}

impl<'a> Reader<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes.strip_prefix(b"binf").unwrap_or(bytes), file_length: bytes.len() }
    }

    fn many<T: FromBytes + Immutable>(&mut self, count: usize) -> Result<&'a [T]> {
        let Ok((items, rest)) = <[T]>::ref_from_prefix_with_elems(self.rest, count) else {
            let offset = self.file_length - self.rest.len();
            return Err(Error::invalid_model(format!(
                "the file is cut off or corrupt: the part at byte {offset} runs past its end"
            )));
        };
        self.rest = rest;
        Ok(items)
    }

    fn one<T: FromBytes + Immutable>(&mut self) -> Result<&'a T> {
        Ok(&self.many(1)?[0])
    }

    fn counted<T: FromBytes + Immutable>(&mut self) -> Result<&'a [T]> {
        let count = self.one::<U64>()?.get();
        self.many(count.try_into().unwrap_or(usize::MAX))
    }

    fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.counted()?).into_owned())
    }

    fn booster(&mut self, release: Release) -> Result<Booster> {
        let name = self.text()?;
        if name == "gblinear" {
            return Err(linear_booster());
        }
        let header: &BoosterHeader = self.one()?;
        let num_trees = count(header.num_trees);
        let tree = |id| self.tree(id).map_err(|error| error.at(format_args!("tree {id}")));
        let model = Trees {
            trees: (0..num_trees.0).map(tree).collect::<Result<_>>()?,
            tree_info: self.many::<U32>(num_trees.0)?.iter().map(|group| group.get()).collect(),
            gbtree_model_param: Some(TreesParam {
                num_trees,
                num_parallel_tree: (release >= Release(1, 6, 0))
                    .then(|| count(header.num_parallel_tree)),
            }),
            ..Trees::default()
        };
        let mut weight_drop = None;
        if name == "dart" && num_trees.0 > 0 {
            weight_drop = Some(self.counted::<F32>()?.iter().map(|w| Single(w.get())).collect());
        }
        Ok(Booster { name, model: Some(model), gbtree: None, weight_drop })
    }

    fn tree(&mut self, id: usize) -> Result<Tree> {
        let header: &TreeHeader = self.one()?;
        if header.num_roots > 1 || header.size_leaf_vector > 1 {
            return Err(Error::unsupported("it has several roots, or vectors in binary form"));
        }
        let records: &[NodeRecord] = self.many(count(header.num_nodes).0)?;
        self.many::<NodeStatistics>(records.len())?;
        let nodes = records.iter().enumerate().map(|(index, record)| {
            let (children, feature) = (record.children.map(I32::get), record.feature.get());
            numeric_node(index, children, feature << 1 >> 1, feature >> 31 == 1, record.value.get())
        });
        Ok(Tree { id, nodes: nodes.collect() })
    }

    fn attributes(&mut self) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        for _ in 0..self.one::<U64>()?.get() {
            let (key, value) = (self.text()?, self.text()?);
            match key.as_str() {
                "best_iteration" => attributes.best_iteration = Some(value.try_into()?),
                "scikit_learn" => attributes.scikit_learn = Some(value),
                _ => {}
            }
        }
        Ok(attributes)
    }
}
