//! Checks each tree's shape, and lists its splits and leaves in the order that `.arb` keeps.

use arbolet_core::forest::layout::{self, TreeRecord};

use super::{Ensemble, Leaf, LeafValue, Node, Shape, Split, Tree};
use crate::{Error, Result};

/// The trees of an ensemble, end to end.
#[derive(Default)]
pub(super) struct Flat<'a> {
    pub trees: Vec<TreeRecord>,
    /// Each split, with the number of splits on its *yes* side.
    pub splits: Vec<(&'a Split, u32)>,
    pub leaves: Vec<&'a Leaf>,
    pub symmetric: bool,
    pub leaf_width: usize,
    n_all_features: usize,
}

impl<'a> Flat<'a> {
    pub fn new(ensemble: &'a Ensemble) -> Result<Self> {
        let mut flat =
            Self { leaf_width: 1, n_all_features: ensemble.n_all_features(), ..Self::default() };
        for iteration in &ensemble.iterations {
            if iteration.is_empty() {
                return Err(Error::invalid_model("an iteration has no trees"));
            }
            for (position, tree) in iteration.iter().enumerate() {
                let number = flat.trees.len();
                flat.push(ensemble, tree, position + 1 == iteration.len())
                    .map_err(|error| error.at(format_args!("tree {number}")))?;
            }
        }
        Ok(flat)
    }

    fn push(&mut self, ensemble: &Ensemble, tree: &'a Tree, ends_iteration: bool) -> Result<()> {
        let (first_split, first_leaf) = (self.splits.len(), self.leaves.len());
        match &tree.shape {
            Shape::Branching(nodes) => self.push_branching(nodes)?,
            Shape::Symmetric { splits, leaves } => self.push_symmetric(splits, leaves)?,
        }
        let symmetric = matches!(tree.shape, Shape::Symmetric { .. });
        if self.trees.is_empty() {
            (self.symmetric, self.leaf_width) = (symmetric, self.leaves[0].value.stored().len());
        }
        if symmetric != self.symmetric {
            return Err(Error::unsupported("symmetric and branching trees are mixed"));
        }
        self.check_splits(first_split)?;
        self.check_leaves(ensemble, first_leaf)?;
        let n_margins = ensemble.intercepts.len();
        if tree.margin.saturating_add(self.leaf_width) > n_margins {
            let last = tree.margin.saturating_add(self.leaf_width - 1);
            let cause = format!("it adds to output {last}, but the model has {n_margins}");
            return Err(Error::invalid_model(cause));
        }
        let flag = if ends_iteration { TreeRecord::ENDS_ITERATION } else { 0 };
        self.trees.push(TreeRecord {
            n_splits: ((self.splits.len() - first_split) as u32).into(),
            margin: (tree.margin as u32 | flag).into(),
        });
        Ok(())
    }

    fn push_branching(&mut self, nodes: &'a [Node]) -> Result<()> {
        let mut reached = vec![false; nodes.len()];
        // A no side comes with its parent, whose yes side is complete by then.
        let mut pending: Vec<(u32, Option<usize>)> = vec![(0, None)];
        while let Some((index, parent)) = pending.pop() {
            let Some(node) = nodes.get(index as usize) else {
                return Err(Error::invalid_model(format!("node {index} does not exist")));
            };
            if std::mem::replace(&mut reached[index as usize], true) {
                let cause = format!("node {index} is reached twice, by a cycle or by two parents");
                return Err(Error::invalid_model(cause));
            }
            if let Some(parent) = parent {
                self.splits[parent].1 = (self.splits.len() - parent - 1) as u32;
            }
            match node {
                Node::Leaf(leaf) => self.leaves.push(leaf),
                Node::Branch { split, yes, no } => {
                    pending.extend([(*no, Some(self.splits.len())), (*yes, None)]);
                    self.splits.push((split, 0));
                }
            }
        }
        Ok(())
    }

    fn push_symmetric(&mut self, splits: &'a [Split], leaves: &'a [Leaf]) -> Result<()> {
        let (depth, limit) = (splits.len(), layout::MAX_SYMMETRIC_DEPTH);
        if depth > limit {
            return Err(Error::unsupported(format!("it has {depth} levels; the limit is {limit}")));
        }
        if leaves.len() != 1 << depth {
            let cause = format!("it has {depth} levels but {} leaves", leaves.len());
            return Err(Error::invalid_model(cause));
        }
        self.splits.extend(splits.iter().map(|split| (split, 0)));
        self.leaves.extend(leaves);
        Ok(())
    }

    fn check_splits(&self, first: usize) -> Result<()> {
        let mut features = self.splits[first..].iter().map(|(split, _)| split.feature);
        features.try_for_each(|feature| check_feature(feature, self.n_all_features))
    }

    fn check_leaves(&self, ensemble: &Ensemble, first: usize) -> Result<()> {
        for (position, leaf) in self.leaves[first..].iter().enumerate() {
            if position.max(leaf.number as usize) >= layout::MAX_LEAVES {
                let cause = format!("it has more than the limit of {} nodes", layout::MAX_LEAVES);
                return Err(Error::unsupported(cause));
            }
            let width = leaf.value.stored().len();
            if width != self.leaf_width || width == 0 {
                let expected = self.leaf_width.max(1);
                let cause = format!("leaf {} has {width} values, not {expected}", leaf.number);
                return Err(Error::invalid_model(cause));
            }
            if let LeafValue::Linear(linear) = &leaf.value {
                let mut features = linear.terms.iter().map(|&(feature, _)| feature);
                features.try_for_each(|feature| check_feature(feature, ensemble.n_features))?;
            }
        }
        Ok(())
    }
}

fn check_feature(feature: u32, n_features: usize) -> Result<()> {
    if feature as usize >= n_features {
        let cause = format!("it uses feature {feature}, but the model has {n_features}");
        return Err(Error::invalid_model(cause));
    }
    Ok(())
}

impl LeafValue {
    /// The values that do not depend on the row.
    pub(super) fn stored(&self) -> &[f64] {
        match self {
            Self::Scalar(value) => std::slice::from_ref(value),
            Self::Vector(values) => values,
            Self::Linear(linear) => std::slice::from_ref(&linear.fallback),
        }
    }
}
