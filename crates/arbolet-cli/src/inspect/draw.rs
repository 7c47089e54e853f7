//! Draws a tree's outline.

use std::io::{self, Write};

use super::outline::Node;

/// Draws with box characters. A row's path has heavy lines and a note at each node.
pub fn terminal(nodes: &[Node], out: &mut dyn Write) -> io::Result<()> {
    // For each level above a node: the line that runs past it, to that level's *no* side.
    let mut rails = Vec::new();
    for node in nodes {
        if let Some(parent) = node.parent {
            let is_visited = node.visit.is_some();
            let path_passes = node.is_yes && !is_visited && nodes[parent].visit.is_some();
            let (branch, rail) = match (node.is_yes, is_visited) {
                (true, true) => ("┡━", "│  "),
                (true, false) if path_passes => ("┠─", "┃  "),
                (true, false) => ("├─", "│  "),
                (false, true) => ("┗━", "   "),
                (false, false) => ("└─", "   "),
            };
            rails.truncate(node.depth - 1);
            write!(out, "{}{branch} {}: ", rails.concat(), answer(node))?;
            rails.push(rail);
        }
        match node.visit.as_deref() {
            Some(note) => writeln!(out, "{}", format!("{}  ◀ {note}", node.text).trim_end())?,
            None => writeln!(out, "{}", node.text)?,
        }
    }
    Ok(())
}

/// Writes Graphviz's language. A row's path is coloured.
pub fn graphviz(nodes: &[Node], out: &mut dyn Write) -> io::Result<()> {
    const ON_PATH: &str = r##", color="#c2410c", penwidth=2"##;
    let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    writeln!(out, "digraph tree {{\n  rankdir=LR;")?;
    writeln!(out, r##"  node [shape=box, fontname="Helvetica", color="#6b7280"];"##)?;
    writeln!(out, r##"  edge [fontname="Helvetica", fontsize=11, color="#6b7280"];"##)?;
    for (id, node) in nodes.iter().enumerate() {
        let mut label = escape(&node.text);
        if let Some(note) = node.visit.as_deref().filter(|note| !note.is_empty()) {
            label = format!("{label}\\nrow: {}", escape(note));
        }
        let (mark, fill) = if node.visit.is_some() { (ON_PATH, "#ffedd5") } else { ("", "white") };
        let style = if node.is_split { "filled" } else { "filled,rounded" };
        writeln!(out, r#"  {id} [label="{label}", style="{style}", fillcolor="{fill}"{mark}];"#)?;
        if let Some(parent) = node.parent {
            writeln!(out, r#"  {parent} -> {id} [label="{}"{mark}];"#, answer(node))?;
        }
    }
    writeln!(out, "}}")
}

fn answer(node: &Node) -> &'static str {
    match (node.is_yes, node.takes_missing) {
        (true, true) => "yes or missing",
        (true, false) => "yes",
        (false, true) => "no or missing",
        (false, false) => "no",
    }
}
