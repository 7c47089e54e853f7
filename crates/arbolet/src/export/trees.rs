//! The function `add_trees`, as straight code or as a loop over tables.

use std::collections::VecDeque;

use arbolet_core::forest::{Split, Tree};

use super::Prefix;
use super::code::{Code, index_type};
use super::inputs::Inputs;

/// The trees that predict by default, with the numbers that their C uses.
pub(super) struct Trees<'a> {
    pub trees: &'a [Tree],
    pub splits: &'a [Split],
    pub inputs: &'a Inputs,
    pub leaf_numbers: &'a [u32],
}

impl Trees<'_> {
    /// A function per tree. Jumps take the place of nested blocks, whose depth compilers limit.
    pub fn as_code(&self) -> String {
        let mut code = Code::default();
        for (number, tree) in self.trees.iter().enumerate() {
            if tree.splits.is_empty() {
                continue;
            }
            code.line(format_args!("static inline uint32_t tree_{number}(const Row *row) {{"));
            let mut pending = vec![(None, tree.clone())];
            while let Some((label, side)) = pending.pop() {
                if let Some(label) = label {
                    code.line(format_args!("no_{label}:"));
                }
                let label = side.splits.start - tree.splits.start;
                match self.fork(&side) {
                    Some(((slot, threshold), [yes, no])) => {
                        code.line(format_args!(
                            "    if (FAILS({slot}, {threshold})) goto no_{label};"
                        ));
                        pending.extend([(Some(label), no), (None, yes)]);
                    }
                    None => code
                        .line(format_args!("    return {};", self.leaf_numbers[side.leaves.start])),
                }
            }
            code.line("}\n");
        }
        code.line("static inline void add_trees(const Row *row, Total *totals) {");
        for (number, Tree { splits, leaves, margin, .. }) in self.trees.iter().enumerate() {
            match splits.is_empty() {
                true => code
                    .line(format_args!("    ADD({margin}, {});", self.leaf_numbers[leaves.start])),
                false => code.line(format_args!("    ADD({margin}, tree_{number}(row));")),
            }
        }
        code.line("    (void)row;\n    (void)totals;\n}");
        code.text
    }

    /// Nodes, breadth first, so that a split's sides are neighbours.
    pub fn as_branching_tables(&self, prefix: &Prefix) -> String {
        let (mut nodes, mut roots) = (Vec::new(), Vec::new());
        for tree in self.trees {
            roots.push(nodes.len() as u32);
            let mut waiting = VecDeque::from([tree.clone()]);
            while let Some(side) = waiting.pop_front() {
                nodes.push(match self.fork(&side) {
                    Some(((slot, threshold), [yes, no])) => {
                        waiting.extend([yes, no]);
                        (threshold, slot, waiting.len() as u32 - 1)
                    }
                    None => (self.leaf_numbers[side.leaves.start].into(), 0, 0),
                });
            }
        }
        let mut code = self.margins();
        code.indices("ROOTS", roots);
        let node = |(threshold, slot, step): &_| format!("{{{threshold}, {slot}, {step}}}");
        code.array("Node", "NODES", nodes.iter().map(node));
        let index = index_type(nodes.iter().map(|node| node.1.max(node.2)).max().unwrap_or(0));
        let parts = [("index", index), ("nodes", &code.text)];
        prefix.fill(include_str!("templates/branching.c"), &parts)
    }

    pub fn as_symmetric_tables(&self) -> String {
        let (slots, thresholds): (Vec<_>, Vec<_>) =
            self.splits.iter().map(|split| self.inputs.question(split)).unzip();
        let mut code = self.margins();
        code.indices("DEPTHS", self.trees.iter().map(|tree| tree.splits.len() as u32));
        code.indices("SLOTS", slots);
        code.array("Key", "THRESHOLDS", thresholds);
        code.text + "\n" + include_str!("templates/symmetric.c")
    }

    fn margins(&self) -> Code {
        let mut code = Code::default();
        code.define("N_TREES", self.trees.len());
        code.indices("MARGINS", self.trees.iter().map(|tree| tree.margin as u32));
        code
    }

    /// The question at the top of `side`, and where its answers lead, unless it is a leaf.
    fn fork(&self, side: &Tree) -> Option<((u32, i64), [Tree; 2])> {
        let split = self.splits[side.splits.clone()].first()?;
        Some((self.inputs.question(split), side.sides(split)))
    }
}
