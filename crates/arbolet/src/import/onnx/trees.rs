//! The trees of one operator, from either of the two ways in which ONNX lists them.

use std::ops::Range;

use foldhash::HashMap;

use super::proto;
use crate::ensemble::{Leaf, LeafValue, Node, Shape, Tree};
use crate::import::budget::Budget;
use crate::import::builder::{Answers, Builder, Question};
use crate::import::{check_length, is_not};
use crate::{Error, Result};

/// A node's comparison. `TreeEnsemble` numbers them in this order.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    AtMost,
    Below,
    AtLeast,
    Above,
    Equal,
    NotEqual,
    Member,
    Leaf,
}

const MODES: [(&[u8], Mode); 8] = [
    (b"BRANCH_LEQ", Mode::AtMost),
    (b"BRANCH_LT", Mode::Below),
    (b"BRANCH_GTE", Mode::AtLeast),
    (b"BRANCH_GT", Mode::Above),
    (b"BRANCH_EQ", Mode::Equal),
    (b"BRANCH_NEQ", Mode::NotEqual),
    (b"BRANCH_MEMBER", Mode::Member),
    (b"LEAF", Mode::Leaf),
];

/// A branch or a leaf. It names its children by their places in [`Trees::nodes`].
#[derive(Clone)]
struct Entry {
    mode: Mode,
    /// The file's number for it.
    number: u32,
    feature: i64,
    threshold: f64,
    to: Answers,
    /// A leaf's weights, or the members of a branch's set.
    list: Range<u32>,
}

/// What a leaf adds to one target or class.
#[derive(Clone, Copy)]
pub struct Weight {
    pub target: usize,
    pub value: f64,
}

pub struct Trees {
    nodes: Vec<Entry>,
    /// Each tree's nodes, root first and parents before children.
    trees: Vec<Vec<u32>>,
    pub weights: Vec<Weight>,
    members: Vec<f64>,
}

/// The attribute `name`, which must have `length` entries.
fn column<'a>(node: &'a proto::Node, name: &str, length: usize) -> Result<&'a [i64]> {
    check_length(name, node.integers(name).len(), length).map(|()| node.integers(name))
}

fn numbers(node: &proto::Node, name: &str, length: usize) -> Result<Vec<f64>> {
    let numbers = node.numbers(name)?;
    check_length(name, numbers.len(), length).map(|()| numbers)
}

/// The branches that both layouts have, with their children still as the file numbers them.
fn read_branches(node: &proto::Node, modes: Vec<Mode>, thresholds: &str) -> Result<Vec<Entry>> {
    let length = modes.len();
    let features = column(node, "nodes_featureids", length)?;
    let thresholds = numbers(node, thresholds, length)?;
    let if_true = column(node, "nodes_truenodeids", length)?;
    let if_false = column(node, "nodes_falsenodeids", length)?;
    let missing = node.integers("nodes_missing_value_tracks_true");
    let entry = |(i, mode)| Entry {
        mode,
        number: i as u32,
        feature: features[i],
        threshold: thresholds[i],
        to: Answers {
            if_true: narrow(if_true[i]),
            if_false: narrow(if_false[i]),
            missing_is_true: missing.get(i).is_some_and(|&flag| flag != 0),
        },
        list: 0..0,
    };
    Ok(modes.into_iter().enumerate().map(entry).collect())
}

/// An index, or one that nothing has.
fn narrow(index: i64) -> u32 {
    index.try_into().unwrap_or(u32::MAX)
}

impl Trees {
    /// Reads `TreeEnsembleRegressor` or `TreeEnsembleClassifier`, which name each node by its tree
    /// and its number. `prefix` starts the names of the weights' attributes.
    pub fn keyed(node: &proto::Node, prefix: &str) -> Result<Self> {
        let mode = |name: &[u8]| {
            let known = MODES.iter().find(|(known, mode)| *known == name && *mode != Mode::Member);
            known.map(|&(_, mode)| mode).ok_or_else(|| is_not("a node's mode", name))
        };
        let modes = node.texts("nodes_modes").iter().map(|name| mode(name));
        let mut nodes = read_branches(node, modes.collect::<Result<_>>()?, "nodes_values")?;
        let tree_ids = column(node, "nodes_treeids", nodes.len())?;
        let node_ids = column(node, "nodes_nodeids", nodes.len())?;
        let places = Places::new(tree_ids, node_ids)?;
        for ((entry, &tree), &id) in nodes.iter_mut().zip(tree_ids).zip(node_ids) {
            entry.number = narrow(id);
            if entry.mode != Mode::Leaf {
                entry.to.if_true = places.find(tree, entry.to.if_true.into())?;
                entry.to.if_false = places.find(tree, entry.to.if_false.into())?;
            }
        }

        let values = node.numbers(&format!("{prefix}_weights"))?;
        let ids = |name| column(node, &format!("{prefix}_{name}"), values.len());
        let (trees, leaves, targets) = (ids("treeids")?, ids("nodeids")?, ids("ids")?);
        let placed = (0..values.len()).map(|i| {
            let weight = Weight { target: narrow(targets[i]) as usize, value: values[i] };
            Ok((places.find(trees[i], leaves[i])?, weight))
        });
        let mut placed = placed.collect::<Result<Vec<_>>>()?;
        placed.retain(|&(place, _)| nodes[place as usize].mode == Mode::Leaf);
        placed.sort_by_key(|&(place, _)| place);
        let mut start = 0;
        for run in placed.chunk_by(|a, b| a.0 == b.0) {
            nodes[run[0].0 as usize].list = start..start + run.len() as u32;
            start += run.len() as u32;
        }
        let weights = placed.into_iter().map(|(_, weight)| weight).collect();
        Self::link(nodes, &places.roots, weights, Vec::new())
    }

    /// Reads `TreeEnsemble`, which lists branches and leaves apart and names them by place.
    pub fn indexed(node: &proto::Node) -> Result<Self> {
        let mode = |number: f64| match MODES.get(number as usize) {
            Some(&(_, mode)) if mode != Mode::Leaf => Ok(mode),
            _ => Err(is_not("a node's mode", number.to_string())),
        };
        let modes = node.numbers("nodes_modes")?.into_iter().map(mode);
        let mut nodes = read_branches(node, modes.collect::<Result<_>>()?, "nodes_splits")?;
        let n_branches = nodes.len();
        let true_is_leaf = column(node, "nodes_trueleafs", n_branches)?;
        let false_is_leaf = column(node, "nodes_falseleafs", n_branches)?;
        let place = |index: u32, is_leaf: i64| match is_leaf {
            0 if index as usize >= n_branches => u32::MAX,
            0 => index,
            _ => index.saturating_add(n_branches as u32),
        };
        let members = node.numbers("membership_values")?;
        let (mut sets, mut start) = (members.split(|member| member.is_nan()), 0);
        for (i, entry) in nodes.iter_mut().enumerate() {
            entry.to.if_true = place(entry.to.if_true, true_is_leaf[i]);
            entry.to.if_false = place(entry.to.if_false, false_is_leaf[i]);
            if entry.mode == Mode::Member {
                let set =
                    sets.next().ok_or_else(|| Error::invalid_model("a node has no members"))?;
                entry.list = start..start + set.len() as u32;
                start = entry.list.end + 1;
            }
        }

        let targets = node.integers("leaf_targetids");
        let values = numbers(node, "leaf_weights", targets.len())?;
        let weight = |(&target, value)| Weight { target: narrow(target) as usize, value };
        nodes.extend((0..targets.len() as u32).map(|number| Entry {
            mode: Mode::Leaf,
            number,
            feature: 0,
            threshold: 0.0,
            to: Answers { if_true: 0, if_false: 0, missing_is_true: false },
            list: number..number + 1,
        }));
        let roots: Vec<_> =
            node.integers("tree_roots").iter().map(|&r| place(narrow(r), 0)).collect();
        Self::link(nodes, &roots, targets.iter().zip(values).map(weight).collect(), members)
    }

    /// Lists the nodes that each root reaches.
    fn link(
        nodes: Vec<Entry>,
        roots: &[u32],
        weights: Vec<Weight>,
        members: Vec<f64>,
    ) -> Result<Self> {
        let mut this = Self { nodes, trees: Vec::new(), weights, members };
        let mut reached = vec![false; this.nodes.len()];
        for (number, &root) in roots.iter().enumerate() {
            let tree = this.reach(root, &mut reached);
            this.trees.push(tree.map_err(|error| error.at(format_args!("tree {number}")))?);
        }
        Ok(this)
    }

    /// Lists a tree breadth first, so that each branch's children are the next two not yet taken.
    /// A leaf may be shared, and is then listed again.
    fn reach(&mut self, root: u32, reached: &mut [bool]) -> Result<Vec<u32>> {
        let (mut tree, mut next) = (vec![root], 0);
        while let Some(&place) = tree.get(next) {
            next += 1;
            let entry = self.nodes.get(place as usize);
            let entry = entry.ok_or_else(|| Error::invalid_model("a branch leads to no node"))?;
            if entry.mode == Mode::Leaf {
                continue;
            }
            if std::mem::replace(&mut reached[place as usize], true) {
                let cause =
                    format!("node {} is reached twice, by a cycle or by two parents", entry.number);
                return Err(Error::invalid_model(cause));
            }
            if entry.mode == Mode::Equal {
                self.merge_equalities(place as usize, reached);
            }
            let to = self.nodes[place as usize].to;
            tree.extend([to.if_true, to.if_false]);
        }
        Ok(tree)
    }

    /// Converters write a set as a chain of equalities that share their true side.
    fn merge_equalities(&mut self, place: usize, reached: &mut [bool]) {
        let mut head = self.nodes[place].clone();
        let start = self.members.len() as u32;
        self.members.push(head.threshold);
        while let Some(next) = self.nodes.get(head.to.if_false as usize)
            && (next.mode, next.feature, next.to.if_true)
                == (Mode::Equal, head.feature, head.to.if_true)
            && !std::mem::replace(&mut reached[head.to.if_false as usize], true)
        {
            self.members.push(next.threshold);
            head.to.missing_is_true |= next.to.missing_is_true;
            head.to.if_false = next.to.if_false;
        }
        self.nodes[place] =
            Entry { mode: Mode::Member, list: start..self.members.len() as u32, ..head };
    }

    /// The number of trees.
    pub fn len(&self) -> usize {
        self.trees.len()
    }

    /// One more than the greatest feature that is used.
    pub fn n_features(&self) -> usize {
        let branches = self.nodes.iter().filter(|entry| entry.mode != Mode::Leaf);
        branches.map(|entry| (narrow(entry.feature) as usize).saturating_add(1)).max().unwrap_or(0)
    }

    /// Whether some tree adds to more than one target.
    pub fn has_vector_leaves(&self) -> bool {
        self.trees.iter().any(|tree| {
            let mut targets = self.leaves(tree).flatten().map(|weight| weight.target);
            targets.next().is_some_and(|first| targets.any(|target| target != first))
        })
    }

    /// Whether `target` gets a weight whatever the row.
    pub fn always_scores(&self, target: usize) -> bool {
        let scores = |leaf: &[Weight]| leaf.iter().any(|weight| weight.target == target);
        self.trees.iter().any(|tree| self.leaves(tree).all(scores))
    }

    fn leaves(&self, tree: &[u32]) -> impl Iterator<Item = &[Weight]> {
        let entries = tree.iter().map(|&place| &self.nodes[place as usize]);
        entries.filter(|entry| entry.mode == Mode::Leaf).map(|leaf| &self.weights[leaf.range()])
    }

    /// Adds the trees to `builder`, with scalar leaves or vectors of `width`.
    pub fn build(
        &self,
        width: Option<usize>,
        builder: &mut Builder,
        budget: &Budget,
    ) -> Result<()> {
        budget.spend(self.members.len())?;
        for (number, tree) in self.trees.iter().enumerate() {
            let (mut nodes, mut n_taken) = (Vec::with_capacity(tree.len()), 1);
            for entry in tree.iter().map(|&place| &self.nodes[place as usize]) {
                let node = if entry.mode == Mode::Leaf {
                    budget.spend(width.unwrap_or(1) + entry.list.len())?;
                    Ok(self.leaf(entry, width))
                } else {
                    n_taken += 2;
                    let to = Answers { if_true: n_taken - 2, if_false: n_taken - 1, ..entry.to };
                    self.branch(entry, to, builder)
                };
                nodes.push(node.map_err(|error| error.at(format_args!("tree {number}")))?);
            }
            let first = self.leaves(tree).flatten().next().filter(|_| width.is_none());
            let margin = first.map_or(0, |weight| weight.target);
            builder.push(Tree { margin, shape: Shape::Branching(nodes) });
        }
        Ok(())
    }

    fn leaf(&self, entry: &Entry, width: Option<usize>) -> Node {
        let weights = &self.weights[entry.range()];
        let value = match width {
            None => LeafValue::Scalar(weights.iter().map(|weight| weight.value).sum()),
            Some(width) => {
                let mut values = vec![0.0; width];
                weights.iter().for_each(|weight| values[weight.target] += weight.value);
                LeafValue::Vector(values.into())
            }
        };
        Node::Leaf(Leaf { number: entry.number, value })
    }

    fn branch(&self, entry: &Entry, to: Answers, builder: &mut Builder) -> Result<Node> {
        let threshold = entry.threshold;
        let (question, to) = match entry.mode {
            Mode::AtMost => (Question::AtMost(threshold), to),
            Mode::Below => (Question::Below(threshold), to),
            Mode::AtLeast => (Question::AtLeast(threshold), to),
            Mode::Above => (Question::Above(threshold), to),
            // NaN differs from everything, whatever the node says of missing values.
            Mode::NotEqual => {
                (Question::OneOf(&[threshold]), Answers { missing_is_true: true, ..to }.negated())
            }
            _ => (Question::OneOf(&self.members[entry.range()]), to),
        };
        builder.branch(entry.feature, question, to)
    }
}

impl Entry {
    fn range(&self) -> Range<usize> {
        self.list.start as usize..self.list.end as usize
    }
}

/// Finds nodes by their tree and number.
struct Places<'a> {
    node_ids: &'a [i64],
    /// The place of each tree's first node, which is its root.
    roots: Vec<u32>,
    spans: HashMap<i64, Range<usize>>,
    /// The nodes whose number is not their position in their tree. Most files have none.
    strays: HashMap<(i64, i64), u32>,
}

impl<'a> Places<'a> {
    fn new(tree_ids: &[i64], node_ids: &'a [i64]) -> Result<Self> {
        let (mut roots, mut spans, mut strays) =
            (Vec::new(), HashMap::default(), HashMap::default());
        let mut start = 0;
        for run in tree_ids.chunk_by(i64::eq) {
            let (tree, span) = (run[0], start..start + run.len());
            for place in span.clone().filter(|&place| node_ids[place] != (place - start) as i64) {
                strays.insert((tree, node_ids[place]), place as u32);
            }
            roots.push(start as u32);
            start = span.end;
            if spans.insert(tree, span).is_some() {
                return Err(Error::invalid_model(format!(
                    "the nodes of tree {tree} are scattered"
                )));
            }
        }
        Ok(Self { node_ids, roots, spans, strays })
    }

    fn find(&self, tree: i64, id: i64) -> Result<u32> {
        let in_order = || self.spans.get(&tree)?.clone().nth(id.try_into().ok()?);
        let place =
            in_order().filter(|&place| self.node_ids[place] == id).map(|place| place as u32);
        place
            .or_else(|| self.strays.get(&(tree, id)).copied())
            .ok_or_else(|| Error::invalid_model(format!("tree {tree} has no node {id}")))
    }
}
