//! Files that went through Git, an editor or a script still give the trainer's answers.

use arbolet::{Model, Output, Rows};
use serde_json::{Value, json};

use crate::harness::{Case, edit, files, fixture};

const XGBOOST: &str = "xgboost-3.5.0/categorical.json";
const LIGHTGBM: &str = "lightgbm-4.7.0/frame.txt";

#[track_caller]
fn check(name: &str, change: impl Fn(String) -> String) {
    let model = Model::from_bytes(change(std::fs::read_to_string(fixture(name)).unwrap())).unwrap();
    Case::beside(&fixture(name)).check(&model).unwrap();
}

/// JSON on many lines, with each object's keys backwards.
fn reversed(value: &Value) -> String {
    match value {
        Value::Object(map) => {
            let pairs =
                map.iter().rev().map(|(key, value)| format!("\t{key:?} : {}", reversed(value)));
            format!("{{\r\n{}\r\n}}", pairs.collect::<Vec<_>>().join(",\r\n"))
        }
        Value::Array(items) => {
            format!("[ {} ]", items.iter().map(reversed).collect::<Vec<_>>().join(",\n"))
        }
        _ => value.to_string(),
    }
}

#[test]
fn line_ends_padding_and_a_byte_order_mark() {
    for name in [XGBOOST, LIGHTGBM, "lightgbm-4.7.0/linear.txt", "lightgbm-2.1.2/forest.txt"] {
        for line_end in ["\r\n", "\r", "\r\r\n", " \t\n", "\n\n  "] {
            check(name, |text| format!("\u{feff}\n{text}\n").replace('\n', line_end));
        }
        check(name, |text| text.trim_end().replace(" \n", "\n").replace("\n\n", "\n"));
    }
}

#[test]
fn json_indented_with_its_keys_in_another_order() {
    for name in [XGBOOST, "xgboost-3.5.0/frame-utf8.json", "xgboost-3.2.0/dart.json"] {
        check(name, |text| reversed(&serde_json::from_str(&text).unwrap()));
    }
}

#[test]
fn a_training_snapshot() {
    check(XGBOOST, |text| format!(r#"{{"Config":{{"learner":{{}}}},"Model":{text}}}"#));
}

#[test]
fn a_tested_release_may_have_unknown_keys() {
    check(XGBOOST, |text| text.replace(r#""tree_info""#, r#""note":[{}],"tree_info""#));
}

#[test]
fn a_newer_release_is_read_if_it_adds_no_keys() {
    let files = files(&fixture(""), "xgboost-3.5.0");
    for file in files.filter(|file| file.extension().unwrap() == "json") {
        check(file.to_str().unwrap(), |text| {
            let text = text.replace(r#""attributes":{}"#, r#""attributes":{"owner":"me"}"#);
            assert!(text.contains("[3,5,0]"));
            text.replace("[3,5,0]", "[9,0,0]")
        });
    }
}

#[test]
fn names_that_lightgbm_made_up_are_no_names() {
    let names = |name| Model::load(fixture(name)).unwrap().metadata().feature_names.clone();
    assert_eq!(names(LIGHTGBM), ["size", "city", "is_new", "shop"]);
    assert!(names("lightgbm-4.7.0/binary.txt").is_empty());
}

#[test]
fn a_custom_lightgbm_objective_has_no_link() {
    let name = "lightgbm-4.7.0/regression.txt";
    check(name, |_| edit(name, "objective=regression\n", ""));
}

#[test]
fn garbled_category_names_are_not_used() {
    let model = Model::load(fixture("xgboost-3.2.0/frame-utf8.ubj")).unwrap();
    assert!(model.category_code(1, "Rome").unwrap_err().to_string().contains("garbles"));
    assert_eq!(model.category_code(3, "5"), Ok(1.0));
}

#[test]
fn integer_categories_are_not_placed_by_a_guess() {
    // As if `shop` were ordered: its list now fits `is_new` too.
    let text = edit(LIGHTGBM, "[0:1] -1:0:11:6:10:13:1:2:9:12:4:5:3:7:8", "[0:1] [0:13]");
    let model = Model::from_bytes(text).unwrap();
    assert!(model.category_code(3, "40").unwrap_err().to_string().contains("does not tell"));
    assert_eq!(model.category_code(1, "Berlin"), Ok(1.0));
}

#[test]
fn an_unseen_category_is_an_error_for_xgboost() {
    let model = Model::load(fixture("xgboost-3.5.0/frame.json")).unwrap();
    assert!(model.category_code(1, "Atlantis").unwrap_err().to_string().contains("never saw"));
}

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
fn a_decimal_is_rounded_to_f32_once() {
    let (once, twice) = (7.038531e-26_f32, 7.038531e-26_f64 as f32);
    assert_ne!(once, twice);
    assert_eq!(margins(xgboost_chain(&[7.038531e-26]), &[once.next_down(), once]), [0.0, 1.0]);
}
