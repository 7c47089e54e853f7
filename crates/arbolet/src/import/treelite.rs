//! Treelite's checkpoints, format version 4.

use zerocopy::little_endian::{F32, F64, I32, U32, U64};

use super::budget::Budget;
use super::builder::{Answers, Builder, Question};
use super::cursor::Cursor;
use super::quoted;
use crate::ensemble::{
    Averaging, Ensemble, InterceptOrder, Leaf, LeafValue, LinkOp, LinkStep, Node, Shape, Tree,
};
use crate::{Error, Float, Result};

const FLOAT32: u8 = 2;
const FLOAT64: u8 = 3;
const BINARY_CLASSIFIER: u8 = 0;
const MULTICLASS_CLASSIFIER: u8 = 2;
/// In place of a tree's target or class: all of them.
const ALL: i32 = -1;

/// The format has no magic number, but starts with a release number and two type codes.
pub(super) fn is_checkpoint(bytes: &[u8]) -> bool {
    matches!(bytes, [1..10, 0, 0, 0, _, 0, 0, 0, _, 0, 0, 0, FLOAT32 | FLOAT64, 1..=FLOAT64, ..])
}

pub(super) fn import(bytes: &[u8]) -> Result<Ensemble> {
    let mut file = Cursor::new(bytes);
    let [major, minor, patch]: [I32; 3] = file.value("the version")?;
    let version = format!("{major}.{minor}.{patch}");
    if major != 4 {
        let cause = format!("Treelite {version} wrote this checkpoint; Arbolet reads version 4");
        return Err(Error::unsupported(cause));
    }
    let budget = &Budget::for_file(bytes);
    let mut ensemble = match file.value::<[u8; 2]>("the types")? {
        [FLOAT32, FLOAT32] => read_model::<f32>(&mut file, budget)?,
        [FLOAT64, FLOAT64] => read_model::<f64>(&mut file, budget)?,
        _ => return Err(Error::invalid_model("thresholds and leaves have different types")),
    };
    ensemble.metadata.trainer = "Treelite".into();
    ensemble.metadata.trainer_version = version;
    Ok(ensemble)
}

fn read_model<T: Float>(file: &mut Cursor<'_>, budget: &Budget) -> Result<Ensemble> {
    let header = Header::read(file)?;
    let intercepts = header.intercepts();
    let mut builder = Builder::new(Ensemble::new(header.n_features, intercepts, T::PRECISION));
    let mut n_feeding = vec![0.0; header.base_scores.len()];
    for (number, (target, class)) in header.targets.iter().zip(header.classes).enumerate() {
        let mut read_tree = || {
            let (margin, placement) = header.place(target.get(), class.get())?;
            budget.spend(placement.width())?;
            let shape = Arrays::<T>::read(file)?.to_shape(&placement, &mut builder, budget)?;
            placement.offsets().for_each(|offset| n_feeding[margin + offset] += 1.0);
            Ok(Tree { margin, shape })
        };
        let tree = read_tree().map_err(|error: Error| error.at(format_args!("tree {number}")))?;
        builder.push(tree);
    }

    let mut ensemble = builder.finish()?;
    if header.averages {
        let n_iterations = ensemble.iterations.len() as f64;
        let divisors = n_feeding.iter().map(|n_trees| (n_trees / n_iterations).max(1.0)).collect();
        ensemble.averaging = Some(Averaging { divisors, undivided_margins: false });
    }
    ensemble.intercept_order = InterceptOrder::Last;
    ensemble.link = header.link()?;
    ensemble.class_link = header.class_link(&ensemble.link);
    ensemble.metadata.objective = header.postprocessor;
    Ok(ensemble)
}

/// The outputs form a table with a row per target, as wide as the target with the most classes.
struct Header<'a> {
    n_features: usize,
    task: u8,
    averages: bool,
    n_classes: Vec<usize>,
    most_classes: usize,
    targets: &'a [I32],
    classes: &'a [I32],
    postprocessor: String,
    sigmoid_alpha: f64,
    ratio_c: f64,
    base_scores: &'a [F64],
}

impl<'a> Header<'a> {
    fn read(file: &mut Cursor<'a>) -> Result<Self> {
        let n_trees = file.value::<U64>("the number of trees")?.get();
        let n_features = file.value::<U32>("the number of features")?.get() as usize;
        let [task, averages]: [u8; 2] = file.value("the task")?;
        let n_targets = file.value::<U32>("the number of targets")?.get() as usize;
        let n_classes: Vec<_> =
            file.array::<U32>("num_class")?.iter().map(|count| count.get() as usize).collect();
        file.array::<I32>("leaf_vector_shape")?;
        let header = Self {
            n_features,
            task,
            averages: averages != 0,
            most_classes: n_classes.iter().copied().max().unwrap_or(0),
            n_classes,
            targets: file.array("target_id")?,
            classes: file.array("class_id")?,
            postprocessor: String::from_utf8_lossy(file.array("the postprocessor")?).into(),
            sigmoid_alpha: file.value::<F32>("sigmoid_alpha")?.get().into(),
            ratio_c: file.value::<F32>("ratio_c")?.get().into(),
            base_scores: file.array("base_scores")?,
        };
        file.array::<u8>("the attributes")?;
        skip_optional_fields(file)?;

        if [header.targets.len() as u64, header.classes.len() as u64] != [n_trees; 2] {
            let cause = format!("target_id and class_id do not list the model's {n_trees} trees");
            return Err(Error::invalid_model(cause));
        }
        if header.n_classes.len() != n_targets
            || header.n_classes.contains(&0)
            || header.base_scores.len() != n_targets.saturating_mul(header.most_classes)
        {
            let cause = format!("num_class and base_scores do not fit {n_targets} targets");
            return Err(Error::invalid_model(cause));
        }
        Ok(header)
    }

    /// A column that only pads its target's row stays 0.
    fn intercepts(&self) -> Vec<f64> {
        let rows = self.base_scores.chunks(self.most_classes.max(1)).zip(&self.n_classes);
        let padded = rows.flat_map(|(row, &n_classes)| {
            row.iter()
                .enumerate()
                .map(move |(class, x)| if class < n_classes { x.get() } else { 0.0 })
        });
        padded.collect()
    }

    /// The first margin that a tree adds to, and where its leaves' values go from there.
    fn place(&self, target: i32, class: i32) -> Result<(usize, Placement<'_>)> {
        let span = |id: i32, count: usize| match id {
            ALL => Ok(0..count),
            0.. if (id as usize) < count => Ok(id as usize..id as usize + 1),
            _ => Err(Error::invalid_model(format!("target {target} has no class {class}"))),
        };
        let (targets, classes) =
            (span(target, self.n_classes.len())?, span(class, self.most_classes)?);
        let margin = targets.start * self.most_classes + classes.start;
        let n_classes = &self.n_classes[targets];
        Ok((margin, Placement { n_classes, row_length: classes.len(), stride: self.most_classes }))
    }

    fn link(&self) -> Result<Vec<LinkStep>> {
        let sigmoid = [LinkOp::Scale(self.sigmoid_alpha), LinkOp::Sigmoid];
        let (ops, first_class_only): (&[LinkOp], bool) = match self.postprocessor.as_str() {
            "identity" | "identity_multiclass" => (&[], false),
            "signed_square" => (&[LinkOp::SignedSquare], true),
            "hinge" => (&[LinkOp::Above(0.0)], true),
            "sigmoid" => (&sigmoid, true),
            "exponential" => (&[LinkOp::Exp], true),
            "exponential_standard_ratio" => (&[LinkOp::Divide(-self.ratio_c), LinkOp::Exp2], true),
            "logarithm_one_plus_exp" => (&[LinkOp::Softplus], true),
            "multiclass_ova" => (&sigmoid, false),
            "softmax" => (&[LinkOp::Softmax], false),
            other => {
                return Err(Error::unsupported(format!("unknown postprocessor {}", quoted(other))));
            }
        };
        let steps = self.n_classes.iter().enumerate().flat_map(|(target, &n_classes)| {
            let start = (target * self.most_classes) as u32;
            let end = start + if first_class_only { 1 } else { n_classes as u32 };
            let needed = ops.iter().filter(|&&op| op != LinkOp::Scale(1.0));
            needed.map(move |&op| LinkStep { op, columns: start..end })
        });
        Ok(steps.collect())
    }

    /// Treelite predicts no classes, so these are the likeliest ones.
    fn class_link(&self, link: &[LinkStep]) -> Vec<LinkStep> {
        let choice = match self.task {
            BINARY_CLASSIFIER if self.most_classes == 1 && !link.is_empty() => LinkOp::Above(0.5),
            MULTICLASS_CLASSIFIER if self.n_classes.len() == 1 => LinkOp::ArgMax,
            _ => return Vec::new(),
        };
        [link, &[choice.into()]].concat()
    }
}

/// A leaf holds a table of values with a row per target. Rows lie `stride` margins apart.
struct Placement<'a> {
    n_classes: &'a [usize],
    row_length: usize,
    stride: usize,
}

impl Placement<'_> {
    fn n_stored(&self) -> usize {
        self.n_classes.len() * self.row_length
    }

    fn width(&self) -> usize {
        self.n_classes.len().saturating_sub(1) * self.stride + self.row_length
    }

    /// The margins that get a value, counted from the first.
    fn offsets(&self) -> impl Iterator<Item = usize> {
        self.n_classes.iter().enumerate().flat_map(|(row, &n_classes)| {
            row * self.stride..row * self.stride + self.row_length.min(n_classes)
        })
    }
}

/// One tree, as stored. Every array but the two pools has an entry per node.
struct Arrays<'a, T: Float> {
    kinds: &'a [u8],
    left: &'a [U32],
    right: &'a [U32],
    features: &'a [I32],
    default_left: &'a [u8],
    leaf_values: &'a [T::Stored],
    thresholds: &'a [T::Stored],
    comparisons: &'a [u8],
    members_go_right: &'a [u8],
    leaf_vectors: Pool<'a, T::Stored>,
    categories: Pool<'a, U32>,
}

/// Lists of any length, by node.
struct Pool<'a, T> {
    items: &'a [T],
    starts: &'a [U64],
    ends: &'a [U64],
}

impl<'a, T: zerocopy::FromBytes + zerocopy::Immutable + zerocopy::Unaligned> Pool<'a, T> {
    fn read(file: &mut Cursor<'a>, what: &str) -> Result<Self> {
        Ok(Self { items: file.array(what)?, starts: file.array(what)?, ends: file.array(what)? })
    }

    fn get(&self, node: usize) -> Result<&'a [T]> {
        let bound = |bounds: &[U64]| bounds.get(node).map_or(Some(0), |b| b.get().try_into().ok());
        let list = || self.items.get(bound(self.starts)?..bound(self.ends)?);
        list().ok_or_else(|| Error::invalid_model("its list lies outside the tree's"))
    }
}

impl<'a, T: Float> Arrays<'a, T> {
    fn read(file: &mut Cursor<'a>) -> Result<Self> {
        let n_nodes = file.value::<U32>("the number of nodes")?.get() as usize;
        file.value::<u8>("has_categorical_split")?;
        let tree = Self {
            kinds: file.array("node_type")?,
            left: file.array("cleft")?,
            right: file.array("cright")?,
            features: file.array("split_index")?,
            default_left: file.array("default_left")?,
            leaf_values: file.array("leaf_value")?,
            thresholds: file.array("threshold")?,
            comparisons: file.array("cmp")?,
            members_go_right: file.array("category_list_right_child")?,
            leaf_vectors: Pool::read(file, "leaf_vector")?,
            categories: Pool::read(file, "category_list")?,
        };
        for statistic in ["data_count", "sum_hess", "gain"] {
            file.array::<U64>(statistic)?;
            file.array::<u8>(statistic)?;
        }
        skip_optional_fields(file)?;
        skip_optional_fields(file)?;

        let flags = [tree.kinds, tree.default_left, tree.comparisons, tree.members_go_right];
        let links = [tree.left.len(), tree.right.len(), tree.features.len()];
        let values = [tree.leaf_values.len(), tree.thresholds.len()];
        if flags.map(<[u8]>::len).iter().chain(&links).chain(&values).any(|&n| n != n_nodes) {
            return Err(Error::invalid_model(format!("its arrays do not list {n_nodes} nodes")));
        }
        Ok(tree)
    }

    fn to_shape(
        &self,
        placement: &Placement<'_>,
        builder: &mut Builder,
        budget: &Budget,
    ) -> Result<Shape> {
        let mut nodes = Vec::with_capacity(self.kinds.len());
        for (index, kind) in self.kinds.iter().enumerate() {
            let node = match kind {
                0 => self.leaf(index, placement, budget),
                1 => self.numeric(index, builder),
                2 => self.categorical(index, builder, budget),
                _ => Err(Error::invalid_model(format!("unknown node type {kind}"))),
            };
            nodes.push(node.map_err(|error| error.at(format_args!("node {index}")))?);
        }
        Ok(Shape::Branching(nodes))
    }

    fn leaf(&self, node: usize, placement: &Placement<'_>, budget: &Budget) -> Result<Node> {
        let stored = match self.leaf_vectors.get(node)? {
            [] => &self.leaf_values[node..=node],
            vector => vector,
        };
        let (found, expected) = (stored.len(), placement.n_stored());
        if found != expected {
            return Err(Error::invalid_model(format!("it has {found} values, not {expected}")));
        }
        let value = if let [value] = stored {
            LeafValue::Scalar(widen::<T>(*value))
        } else {
            budget.spend(placement.width())?;
            let mut values = vec![0.0; placement.width()];
            for offset in placement.offsets() {
                let (row, class) = (offset / placement.stride, offset % placement.stride);
                values[offset] = widen::<T>(stored[row * placement.row_length + class]);
            }
            LeafValue::Vector(values.into())
        };
        Ok(Node::Leaf(Leaf { number: node as u32, value }))
    }

    fn numeric(&self, node: usize, builder: &mut Builder) -> Result<Node> {
        let threshold = widen::<T>(self.thresholds[node]);
        let question = match self.comparisons[node] {
            1 => Question::OneOf(&[threshold]),
            2 => Question::Below(threshold),
            3 => Question::AtMost(threshold),
            4 => Question::Above(threshold),
            5 => Question::AtLeast(threshold),
            other => return Err(Error::invalid_model(format!("unknown comparison {other}"))),
        };
        builder.branch(self.features[node].get().into(), question, self.left_if_true(node))
    }

    fn categorical(&self, node: usize, builder: &mut Builder, budget: &Budget) -> Result<Node> {
        let codes = self.categories.get(node)?;
        budget.spend(codes.len())?;
        let codes: Vec<u32> = codes.iter().map(|code| code.get()).collect();
        let answers = self.left_if_true(node);
        let answers = if self.members_go_right[node] != 0 { answers.negated() } else { answers };
        builder.branch(self.features[node].get().into(), Question::Category(&codes), answers)
    }

    fn left_if_true(&self, node: usize) -> Answers {
        Answers {
            if_true: self.left[node].get(),
            if_false: self.right[node].get(),
            missing_is_true: self.default_left[node] != 0,
        }
    }
}

fn widen<T: Float>(value: T::Stored) -> f64 {
    T::to_f64(value.into())
}

fn skip_optional_fields(file: &mut Cursor<'_>) -> Result<()> {
    let what = "an optional field";
    for _ in 0..file.value::<U32>(what)?.get() {
        file.array::<u8>(what)?;
        let [size, count]: [U64; 2] = file.value(what)?;
        file.values::<u8>(size.get().saturating_mul(count.get()), what)?;
    }
    Ok(())
}
