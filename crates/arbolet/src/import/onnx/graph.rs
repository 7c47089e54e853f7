//! Follows a graph node by node, working out what each value is in terms of the trees' margins.
//!
//! A node that cannot be put in those terms is refused, so no part of a graph is ever ignored.

use foldhash::HashMap;

use super::operator::{Aggregate, Operator};
use super::proto::{self, DOUBLE, FLOAT, INT32, INT64, Node, STRING, Tensor};
use crate::ensemble::{LinkOp, LinkStep};
use crate::import::budget::Budget;
use crate::import::{check_length, quoted};
use crate::{Error, Label, Precision, Result};

/// A value that flows along an edge of the graph.
#[derive(Clone)]
enum Value<'a> {
    /// The rows, rounded to this precision.
    Input(Precision),
    Constant(&'a Tensor),
    Scores(Flow),
    Classes(Flow),
}

/// Columns that a link computes from margins.
#[derive(Clone)]
pub struct Flow {
    /// The operators whose margins are added.
    pub sources: Vec<usize>,
    pub link: Vec<LinkStep>,
    /// For classes, their labels; `None` while the graph's value is their position.
    pub labels: Option<Vec<Label>>,
    width: usize,
    /// Whether it has lost its shape of rows and columns, so that only whole-tensor steps apply.
    is_reshaped: bool,
}

pub struct Graph<'a> {
    pub operators: Vec<Operator<'a>>,
    pub n_features: Option<usize>,
    values: HashMap<&'a str, Value<'a>>,
    outputs: &'a [proto::Port],
    budget: &'a Budget,
}

impl<'a> Graph<'a> {
    pub fn trace(graph: &'a proto::Graph, budget: &'a Budget) -> Result<Self> {
        let constants = graph.initializers.iter().map(|t| (t.name.as_str(), Value::Constant(t)));
        let mut values: HashMap<_, _> = constants.collect();
        let inputs: Vec<_> =
            graph.inputs.iter().filter(|i| !values.contains_key(&*i.name)).collect();
        for input in &inputs {
            let precision = match input.data_type() {
                Some(DOUBLE) => Precision::F64,
                Some(FLOAT | INT32 | INT64) => Precision::F32,
                _ => {
                    let name = quoted(&input.name);
                    let cause = format!("input {name} is not float, double, int32 or int64");
                    return Err(Error::unsupported(cause));
                }
            };
            values.insert(&input.name, Value::Input(precision));
        }

        let n_features = inputs.first().and_then(|input| input.width());
        let mut this =
            Self { operators: Vec::new(), n_features, values, outputs: &graph.outputs, budget };
        for (number, node) in graph.nodes.iter().enumerate() {
            let place = || format!("node {number} ({})", quoted(&node.op_type));
            let results = this.run(node).map_err(|error| error.at(place()))?;
            this.values.extend(node.outputs.iter().map(String::as_str).zip(results));
        }
        if inputs.len() != 1 {
            let cause = format!("the graph has {} inputs; Arbolet needs one matrix", inputs.len());
            return Err(Error::unsupported(cause));
        }
        Ok(this)
    }

    /// The graph's scores, and its classes if it has any. Classes stand in for absent scores.
    pub fn outputs(&self) -> Result<(&Flow, Option<&Flow>)> {
        let (mut scores, mut classes) = (Vec::new(), Vec::new());
        for output in self.outputs {
            match self.value(&output.name)? {
                Value::Scores(flow) => scores.push(flow),
                Value::Classes(flow) => classes.push(flow),
                Value::Input(_) | Value::Constant(_) => {}
            }
        }
        match (&scores[..], &classes[..]) {
            ([scores], []) => Ok((scores, None)),
            ([], [classes]) => Ok((classes, Some(classes))),
            ([scores], [classes]) if scores.sources == classes.sources => {
                Ok((scores, Some(classes)))
            }
            _ => Err(Error::unsupported(
                "the graph's outputs are not the scores and classes of one tree model",
            )),
        }
    }

    fn value(&self, name: &str) -> Result<&Value<'a>> {
        let missing = || Error::invalid_model(format!("no node makes {}", quoted(name)));
        self.values.get(name).ok_or_else(missing)
    }

    fn run(&mut self, node: &'a Node) -> Result<Vec<Value<'a>>> {
        if !["", "ai.onnx", "ai.onnx.ml"].contains(&node.domain.as_str()) {
            return Err(refused());
        }
        let inputs = node.inputs.iter().map(|name| {
            let value = self.value(name)?;
            self.budget.spend(value.size())?;
            Ok(value.clone())
        });
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        match (node.op_type.as_str(), &inputs[..]) {
            (
                "TreeEnsemble" | "TreeEnsembleRegressor" | "TreeEnsembleClassifier",
                &[Value::Input(precision)],
            ) => self.trees(node, precision),
            ("Sum", _) | ("Add", [Value::Scores(_), Value::Scores(_)]) => {
                Ok(vec![self.sum(inputs)?])
            }
            _ => Ok(vec![step(node, &inputs)?]),
        }
    }

    fn trees(&mut self, node: &'a Node, precision: Precision) -> Result<Vec<Value<'a>>> {
        let operator = Operator::read(node, precision, self.budget)?;
        let flow = |link: &[LinkStep], width, labels| {
            let sources = vec![self.operators.len()];
            Flow { sources, link: link.to_vec(), labels, width, is_reshaped: false }
        };
        let mut results = vec![Value::Scores(flow(&operator.link, operator.width, None))];
        if !operator.class_link.is_empty() {
            results.insert(0, Value::Classes(flow(&operator.class_link, 1, Some(node.labels()))));
        }
        self.operators.push(operator);
        Ok(results)
    }

    /// Adds the plain sums of several operators.
    fn sum(&self, terms: Vec<Value<'a>>) -> Result<Value<'a>> {
        let Some(Value::Scores(first)) = terms.first() else { return Err(refused()) };
        let precision = self.operators[first.sources[0]].precision;
        let adds_up = |&source: &usize| {
            let operator = &self.operators[source];
            operator.aggregate == Aggregate::Sum && operator.precision == precision
        };
        let mut sources = Vec::new();
        for term in &terms {
            match term {
                Value::Scores(term)
                    if (term.width, term.is_reshaped) == (first.width, false)
                        && term.link.is_empty()
                        && term.sources.iter().all(adds_up) =>
                {
                    sources.extend(&term.sources);
                }
                _ => return Err(refused()),
            }
        }
        Ok(Value::Scores(Flow { sources, ..first.clone() }))
    }
}

/// Runs any node but trees and their sum.
fn step<'a>(node: &'a Node, inputs: &[Value<'a>]) -> Result<Value<'a>> {
    use Value::*;
    let along_rows = |default| matches!(node.integer("axis").unwrap_or(default), 1 | -1);
    let cast_to = node.integer("to").unwrap_or(0) as i32;
    Ok(match (node.op_type.as_str(), inputs) {
        ("Constant", []) => Constant(node.tensor("value").ok_or_else(refused)?),
        ("Identity", [value]) | ("ZipMap", [value @ Scores(_)]) => value.clone(),
        ("Cast", [Input(_)]) if cast_to == FLOAT => Input(Precision::F32),
        ("Cast", [value @ Input(_)]) if cast_to == DOUBLE => value.clone(),
        ("Cast", [value @ Scores(_)]) if [FLOAT, DOUBLE].contains(&cast_to) => value.clone(),
        ("Cast", [value @ Classes(_)])
            if [INT32, INT64, FLOAT, DOUBLE, STRING].contains(&cast_to) =>
        {
            value.clone()
        }
        ("Reshape" | "Flatten" | "Squeeze", [value @ Classes(_), ..]) => value.clone(),
        ("Reshape" | "Flatten" | "Squeeze", [Scores(flow), ..]) => {
            Scores(Flow { is_reshaped: true, ..flow.clone() })
        }

        ("Exp", [Scores(flow)]) => Scores(flow.then(LinkOp::Exp)),
        ("Neg", [Scores(flow)]) => Scores(flow.then(LinkOp::Scale(-1.0))),
        ("Sigmoid", [Scores(flow)]) => Scores(flow.then(LinkOp::Sigmoid)),
        ("Softplus", [Scores(flow)]) => Scores(flow.then(LinkOp::Softplus)),
        ("Softmax", [Scores(flow)]) if along_rows(1) => Scores(flow.rows()?.then(LinkOp::Softmax)),
        ("Normalizer", [Scores(flow)]) => {
            Scores(flow.rows()?.then(match node.text("norm").as_deref() {
                None | Some("MAX") => LinkOp::NormalizeMax,
                Some("L1") => LinkOp::NormalizeL1,
                Some("L2") => LinkOp::NormalizeL2,
                _ => return Err(refused()),
            }))
        }

        ("Add", [Scores(flow), Constant(c)] | [Constant(c), Scores(flow)]) => {
            Scores(flow.with(&row_of(c)?, LinkOp::Shift)?)
        }
        ("Mul", [Scores(flow), Constant(c)] | [Constant(c), Scores(flow)]) => {
            Scores(flow.with(&row_of(c)?, LinkOp::Scale)?)
        }
        ("Sub", [Scores(flow), Constant(c)]) => {
            Scores(flow.with(&row_of(c)?, |c| LinkOp::Shift(-c))?)
        }
        ("Sub", [Constant(c), Scores(flow)]) => {
            Scores(flow.then(LinkOp::Scale(-1.0)).with(&row_of(c)?, LinkOp::Shift)?)
        }
        ("Div", [Scores(flow), Constant(c)]) => Scores(flow.with(&row_of(c)?, LinkOp::Divide)?),
        ("Greater", [Scores(flow), Constant(c)]) => Scores(flow.with(&row_of(c)?, LinkOp::Above)?),
        ("Scaler", [Scores(flow)]) => {
            let centred = flow.with(&node.numbers("offset")?, |offset| LinkOp::Shift(-offset))?;
            Scores(centred.with(&node.numbers("scale")?, LinkOp::Scale)?)
        }
        // The condition is 0 or 1 already.
        ("Where", [condition @ Scores(_), Constant(yes), Constant(no)])
            if row_of(yes)? == [1.0] && row_of(no)? == [0.0] =>
        {
            condition.clone()
        }

        ("Concat", [Scores(first), Scores(second)]) if along_rows(0) => {
            Scores(second.after_complement(first).ok_or_else(refused)?)
        }
        ("ArgMax", [Scores(flow)])
            if along_rows(0) && node.integer("select_last_index") < Some(1) =>
        {
            Classes(Flow { width: 1, ..flow.rows()?.then(LinkOp::ArgMax) })
        }
        ("ArrayFeatureExtractor", [Scores(flow), Constant(c)]) => {
            Scores(flow.rows()?.select(&row_of(c)?)?)
        }
        ("ArrayFeatureExtractor", [Constant(labels), Classes(flow)]) if flow.labels.is_none() => {
            Classes(Flow { labels: Some(labels.labels()?), ..flow.clone() })
        }
        _ => return Err(refused()),
    })
}

fn refused() -> Error {
    Error::unsupported(
        "Arbolet cannot run this node here; it runs trees, and the casts, scales and links around them",
    )
}

/// A constant that is the same for every row.
fn row_of(constant: &Tensor) -> Result<Vec<f64>> {
    match constant.dimensions[..] {
        [] | [_] | [1, _] => constant.numbers(),
        _ => Err(refused()),
    }
}

impl Value<'_> {
    /// What a node pays for using it.
    fn size(&self) -> usize {
        match self {
            Self::Scores(flow) | Self::Classes(flow) => {
                let n_labels = flow.labels.as_ref().map_or(0, Vec::len);
                size_of::<LinkStep>() * (flow.sources.len() + flow.link.len() + n_labels)
            }
            Self::Constant(tensor) => prost::Message::encoded_len(*tensor),
            Self::Input(_) => 0,
        }
    }
}

impl Flow {
    fn then(&self, step: impl Into<LinkStep>) -> Self {
        let mut flow = self.clone();
        flow.link.push(step.into());
        flow
    }

    /// For a step that works along each row.
    fn rows(&self) -> Result<&Self> {
        if self.is_reshaped { Err(refused()) } else { Ok(self) }
    }

    /// Applies `op` with one argument for all columns, or one for each.
    fn with(&self, arguments: &[f64], op: impl Fn(f64) -> LinkOp) -> Result<Self> {
        if let [argument] = *arguments {
            return Ok(self.then(op(argument)));
        }
        check_length("constant", arguments.len(), self.rows()?.width)?;
        let mut flow = self.clone();
        let steps = (0..).zip(arguments).map(|(i, &a)| LinkStep { op: op(a), columns: i..i + 1 });
        flow.link.extend(steps);
        Ok(flow)
    }

    fn select(&self, columns: &[f64]) -> Result<Self> {
        match *columns {
            [column] if (0.0..self.width as f64).contains(&column) => {
                let columns = column as u32..column as u32 + 1;
                Ok(Self { width: 1, ..self.then(LinkStep { op: LinkOp::Select, columns }) })
            }
            _ => Err(refused()),
        }
    }

    /// The columns `complement` and `self`, if the first is a constant less the second.
    fn after_complement(&self, complement: &Self) -> Option<Self> {
        let is_column = self.width == 1 && !self.is_reshaped && !complement.is_reshaped;
        match complement.link.strip_prefix(&self.link[..])? {
            [
                LinkStep { op: LinkOp::Scale(-1.0), .. },
                LinkStep { op: LinkOp::Shift(total), .. },
            ] if is_column && self.sources == complement.sources => {
                Some(Self { width: 2, ..self.then(LinkOp::Complement(*total)) })
            }
            _ => None,
        }
    }
}
