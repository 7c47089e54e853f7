//! ONNX-ML models. ONNX Runtime is the reference where the specification is unclear.

mod graph;
mod operator;
mod proto;
mod trees;
mod value;

use prost::Message;

use self::graph::Graph;
use self::operator::{Aggregate, Operator};
use self::value::Flow;
use super::budget::Budget;
use super::builder::Builder;
use crate::ensemble::{Averaging, Ensemble, InterceptOrder};
use crate::{Error, Precision, Result};

/// A protocol buffer has no magic number, but a model starts with its small `ir_version`.
pub(super) fn is_model(bytes: &[u8]) -> bool {
    matches!(bytes, [0x08, 1..32, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42, ..])
}

pub(super) fn import(bytes: &[u8]) -> Result<Ensemble> {
    let corrupt = |cause: &dyn std::fmt::Display| {
        Error::invalid_model(format!("the ONNX file is cut off or corrupt: {cause}"))
    };
    let shared = prost::bytes::Bytes::copy_from_slice(bytes);
    let model = proto::Model::decode(shared).map_err(|error| corrupt(&error))?;
    let budget = Budget::for_file(bytes);
    let graph = Graph::trace(model.graph.as_ref().ok_or_else(|| corrupt(&"no graph"))?, &budget)?;

    let (scores, classes) = graph.outputs()?;
    let operators: Vec<_> = scores.sources.iter().map(|&index| &graph.operators[index]).collect();
    let mut ensemble = add_up(&operators, graph.n_features, &budget)?;
    ensemble.link = scores.link.clone();
    if let Some(Flow { link, labels, .. }) = classes {
        ensemble.class_link = link.clone();
        ensemble.metadata.class_labels = labels.clone().unwrap_or_default();
    }
    ensemble.metadata.trainer = "ONNX".into();
    let producer = format!("{} {}", model.producer_name, model.producer_version);
    ensemble.metadata.trainer_version = producer.trim().into();
    ensemble.metadata.objective = operators[0].name.into();
    Ok(ensemble)
}

/// One ensemble for the sum of several operators, which the graph has found to be alike.
fn add_up(operators: &[&Operator<'_>], width: Option<usize>, budget: &Budget) -> Result<Ensemble> {
    let first = operators[0];
    let mut intercepts = vec![0.0; first.intercepts.len()];
    for operator in operators {
        budget.spend(intercepts.len())?;
        intercepts.iter_mut().zip(&operator.intercepts).for_each(|(sum, value)| *sum += value);
    }
    let n_used = || operators.iter().map(|operator| operator.trees.n_features()).max().unwrap_or(0);
    // Converters split a model in order to add its parts at full precision.
    let sum_precision = if operators.len() > 1 { Precision::F64 } else { first.precision };
    let mut builder = Builder::new(Ensemble {
        threshold_precision: first.precision,
        intercept_order: InterceptOrder::Last,
        ..Ensemble::new(width.unwrap_or_else(n_used), intercepts, sum_precision)
    });
    let vectors = operators.iter().any(|operator| operator.trees.has_vector_leaves());
    for operator in operators {
        operator.trees.build(vectors.then_some(first.intercepts.len()), &mut builder, budget)?;
    }

    let mut ensemble = builder.finish()?;
    if first.aggregate == Aggregate::Average {
        let per_iteration = ensemble.iterations.first().map_or(1, Vec::len);
        let divisors = vec![per_iteration as f64; ensemble.intercepts.len()];
        ensemble.averaging = Some(Averaging { divisors, undivided_margins: false });
    }
    Ok(ensemble)
}
