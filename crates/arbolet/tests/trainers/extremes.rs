//! Models that no trainer is likely to write: very deep, very long, very wide, or oddly rounded.

use arbolet::{Model, Output, Rows};
use serde_json::json;

/// An XGBoost model whose split `i` asks for `x < thresholds[i]` and has a leaf on its left.
fn xgboost_chain(thresholds: &[f64]) -> String {
    let n_nodes = 2 * thresholds.len() + 1;
    let is_split = |node: usize| node.is_multiple_of(2) && node + 1 < n_nodes;
    let children = |step| -> Vec<_> {
        (0..n_nodes).map(|node| if is_split(node) { (node + step) as i64 } else { -1 }).collect()
    };
    let values = (0..n_nodes)
        .map(|node| if is_split(node) { thresholds[node / 2] } else { (node / 2) as f64 });
    let tree = json!({
        "id": 0,
        "tree_param": {"num_nodes": n_nodes.to_string()},
        "left_children": children(1),
        "right_children": children(2),
        "default_left": vec![0; n_nodes],
        "split_indices": vec![0; n_nodes],
        "split_conditions": values.collect::<Vec<_>>(),
    });
    let model =
        json!({"gbtree_model_param": {"num_trees": "1"}, "tree_info": [0], "trees": [tree]});
    let learner = json!({
        "gradient_booster": {"name": "gbtree", "model": model},
        "learner_model_param": {"base_score": "0", "num_class": "0", "num_feature": "1"},
        "objective": {"name": "reg:squarederror"},
    });
    json!({"learner": learner, "version": [2, 0, 0]}).to_string()
}

/// The same for LightGBM, with `x <= i + 1`.
fn lightgbm_chain(depth: i32) -> String {
    let list = |count, item: &dyn Fn(i32) -> i32| {
        (0..count).map(|i| item(i).to_string()).collect::<Vec<_>>().join(" ")
    };
    let zeros = list(depth, &|_| 0);
    format!(
        "tree\nversion=v4\nnum_tree_per_iteration=1\nmax_feature_idx=0\nfeature_names=x\n\
         Tree=0\nnum_leaves={}\nnum_cat=0\nsplit_feature={zeros}\ndecision_type={zeros}\n\
         threshold={}\nleft_child={}\nright_child={}\nleaf_value={}\nend of trees\n",
        depth + 1,
        list(depth, &|i| i + 1),
        list(depth, &|i| !i),
        list(depth, &|i| if i + 1 < depth { i + 1 } else { !depth }),
        list(depth + 1, &|i| i),
    )
}

fn margins(file: String, rows: &[f32]) -> Vec<f32> {
    let rows = Rows::by_row(rows, rows.len(), 1).unwrap();
    Model::from_bytes(file).unwrap().predict(rows, &Output::Margins.into()).unwrap()
}

#[test]
fn a_chain_of_100_000_splits() {
    let thresholds: Vec<f64> = (1..=100_000).map(f64::from).collect();
    for file in [xgboost_chain(&thresholds), lightgbm_chain(100_000)] {
        assert_eq!(margins(file, &[0.5, 54_321.5, 1e6]), [0.0, 54_321.0, 100_000.0]);
    }
}

#[test]
fn a_forest_of_100_000_trees() {
    let file = lightgbm_chain(1);
    let tree = &file[file.find("Tree=").unwrap()..file.find("end of trees").unwrap()];
    assert_eq!(margins(file.replace(tree, &tree.repeat(100_000)), &[0.5, 1.5]), [0.0, 100_000.0]);
}

#[test]
fn a_million_features() {
    let file = xgboost_chain(&[1.0])
        .replace(r#""num_feature":"1""#, r#""num_feature":"1000000""#)
        .replace(r#""split_indices":[0"#, r#""split_indices":[999999"#);
    let rows = Rows::csr(&[0usize, 1, 2], &[999_999u32; 2], &[0.5, 1.5], 1_000_000).unwrap();
    let margins = Model::from_bytes(file).unwrap().predict(rows, &Output::Margins.into());
    assert_eq!(margins, Ok(vec![0.0, 1.0]));
}

#[test]
fn a_decimal_is_rounded_to_f32_once() {
    let (once, twice) = (7.038531e-26_f32, 7.038531e-26_f64 as f32);
    assert_ne!(once, twice);
    assert_eq!(margins(xgboost_chain(&[7.038531e-26]), &[once.next_down(), once]), [0.0, 1.0]);
}
