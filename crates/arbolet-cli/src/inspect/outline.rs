//! Puts a tree into words, node by node.

use arbolet::forest::{Forest, Row, Split, Test, Tree};
use arbolet::{Categories, Model};

use super::{feature_name, list, printable, root};
use crate::number::show;

/// A node. It comes after its parent, and the *yes* side before the *no* side.
pub struct Node {
    /// Its parent's position, unless it is the root.
    pub parent: Option<usize>,
    pub depth: usize,
    /// Whether it is its parent's *yes* side.
    pub is_yes: bool,
    /// Whether its parent sends a missing value here.
    pub takes_missing: bool,
    pub is_split: bool,
    pub text: String,
    /// What the row has or finds here, if its path leads here.
    pub visit: Option<String>,
}

/// The sides of a symmetric tree's node at `depth`. Their leaves are interleaved, so each range has
/// only the right start and length.
fn symmetric_sides(node: &Tree, depth: usize) -> [Tree; 2] {
    [node.leaves.start, node.leaves.start + (1 << depth)].map(|start| Tree {
        splits: node.splits.start + 1..node.splits.end,
        leaves: start..start + node.leaves.len() / 2,
        ..*node
    })
}

/// The nodes of `tree`, down to `most_depth`.
pub fn of(model: &Model, tree: &Tree, row: Option<&Row<'_, f64>>, most_depth: usize) -> Vec<Node> {
    let forest = model.forest();
    let mut nodes = Vec::<Node>::new();
    let mut waiting = vec![(tree.clone(), None::<usize>, true, false, row)];
    while let Some((subtree, parent, is_yes, takes_missing, row)) = waiting.pop() {
        let depth = parent.map_or(0, |parent| nodes[parent].depth + 1);
        let split = root(forest, &subtree);
        let (text, visit) = match split {
            None => (leaf(forest, subtree.leaves.start), row.map(|_| String::new())),
            Some(_) if depth == most_depth => {
                let reached = row.map(|row| leaf(forest, forest.find_leaf(tree, row)));
                (format!("{} leaves below --depth", subtree.leaves.len()), reached)
            }
            Some(split) => {
                let key = row.map(|row| forest.feature_key(split.feature, row));
                let answer = key.map(|key| forest.passes(&split, key));
                let [yes, no] = match forest.is_symmetric() {
                    true => symmetric_sides(&subtree, depth),
                    false => subtree.sides(&split),
                };
                for (side, is_yes) in [(no, false), (yes, true)] {
                    let row = row.filter(|_| answer == Some(is_yes));
                    let takes_missing = split.missing_passes == is_yes;
                    waiting.push((side, Some(nodes.len()), is_yes, takes_missing, row));
                }
                (question(model, &split), key.map(|key| value(model, split.feature, key)))
            }
        };
        let is_split = split.is_some() && depth < most_depth;
        let (text, visit) = (printable(&text), visit.as_deref().map(printable));
        nodes.push(Node { parent, depth, is_yes, takes_missing, is_split, text, visit });
    }
    nodes
}

fn question(model: &Model, split: &Split) -> String {
    let (forest, name) = (model.forest(), feature_name(model, split.feature));
    let comparison = |key: i64| {
        let bound = |key| show(forest.threshold_value(key), forest.threshold_precision());
        // The two say the same. The shorter is how the trainer wrote it.
        match (bound(key), bound(key.saturating_add(1))) {
            (at_most, below) if below.len() < at_most.len() && below != "NaN" => {
                format!("{name} < {below}")
            }
            (at_most, _) => format!("{name} <= {at_most}"),
        }
    };
    match split.test {
        Test::AtMost(key) => comparison(key),
        Test::NonzeroAtMost(key) => comparison(key) + " (0 is missing)",
        Test::InSet(set) => {
            let members = forest.category_set(set).members();
            let names = members.map(|code| category(model, split.feature, code.into()));
            format!("{name} in {{{}}}", list(names))
        }
    }
}

fn value(model: &Model, feature: usize, key: Option<i64>) -> String {
    let name = feature_name(model, feature);
    match key.map(|key| model.forest().threshold_value(key)) {
        Some(value) => format!("{name} = {}", category(model, feature, value)),
        None => format!("{name} is missing"),
    }
}

/// The name that a value of `feature` stands for, or else the value.
fn category(model: &Model, feature: usize, value: f64) -> String {
    let label = match model.metadata().categories.get(&feature) {
        Some(Categories::Listed { names, .. }) if value >= 0.0 => {
            names.labels().get(value as usize)
        }
        _ => None,
    };
    label.map_or_else(|| show(value, model.forest().threshold_precision()), ToString::to_string)
}

fn leaf(forest: &Forest<'_>, leaf: usize) -> String {
    let number = forest.leaf_number(leaf).map_or(String::new(), |number| format!(" {number}"));
    let values = forest.leaf_values(leaf).map(|value| show(value, forest.sum_precision()));
    let values = list(values);
    match forest.is_linear() {
        true => format!("leaf{number}: linear, or {values} if a term is missing"),
        false => format!("leaf{number}: {values}"),
    }
}
