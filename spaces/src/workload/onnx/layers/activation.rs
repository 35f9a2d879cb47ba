//! Recognises the activation that follows a value.
//!
//! Exporters spell GELU and SiLU in many ways, as arithmetic around `Erf`, `Tanh` or `Sigmoid`. So
//! such nodes are evaluated at some points, and not matched. All of them are analytic functions,
//! which cannot hide a bend between those points.

use std::{
    collections::HashMap,
    f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI},
};

use tilewright_kernels::Step;

use super::reader::Reader;
use crate::workload::{conventions::as_written, onnx::proto::Node};

const POINTS: [f64; 13] =
    [-40.0, -5.1, -2.9, -1.7, -0.9, -0.3, 0.02, 0.4, 1.1, 1.9, 3.1, 6.3, 900.0];

/// Constants are rounded to `f32`, and some are written with fewer digits. The two forms of GELU
/// differ by a hundred times as much.
const TOLERANCE: f64 = 4e-6;

/// The most nodes in one spelling.
const NODE_LIMIT: usize = 12;

type Samples = [f64; POINTS.len()];

/// What an activation multiplies its input by.
type Gate = fn(f64) -> f64;

/// The step, and its nodes, of which the last gives the result.
pub(super) fn after(reader: &Reader, value: &str) -> Option<(Step, Vec<usize>)> {
    let single = reader.next(value).filter(|(_, node)| node.input(0) == value);
    let single = single.and_then(|(index, node)| Some((of_node(reader, node)?, vec![index])));
    single.or_else(|| spelt_out(reader, value))
}

fn of_node(reader: &Reader, node: &Node) -> Option<Step> {
    let bound = |name, input, default: f32| match node.optional_input(input) {
        Some(value) => reader.scalar(value).map(|it| it as f32),
        None => Some(node.float(name).unwrap_or(default)),
    };
    match node.op() {
        "Relu" => Some(Step::Relu),
        "Clip" => clamp(bound("min", 1, f32::MIN)?, bound("max", 2, f32::MAX)?),
        "Gelu" if node.text("approximate") == Some("tanh") => Some(Step::GeluTanh),
        "Gelu" => Some(Step::Gelu),
        "FastGelu" if node.optional_input(1).is_none() => Some(Step::GeluTanh),
        "QuickGelu" if node.float("alpha") == Some(1.0) => Some(Step::Silu),
        "Swish" if node.float("alpha").is_none_or(|it| it == 1.0) => Some(Step::Silu),
        _ => None,
    }
}

/// The step for the attribute `activation` of a fused node.
pub(super) fn of_attribute(node: &Node, name: &str) -> Option<Step> {
    match (name, node.attribute("activation_params").map(|it| &it.floats[..])) {
        ("Relu", _) => Some(Step::Relu),
        ("Clip", Some(&[low, high])) => clamp(low, high),
        _ => None,
    }
}

fn clamp(low: f32, high: f32) -> Option<Step> {
    (low <= high).then(|| Step::Clamp { low: as_written(low), high: as_written(high) })
}

/// Grows a set of nodes that depend on the value alone, until one of them is an activation of it.
fn spelt_out(reader: &Reader, value: &str) -> Option<(Step, Vec<usize>)> {
    let (mut known, mut nodes) = (HashMap::from([(value, POINTS)]), Vec::new());
    let mut waiting = reader.graph.consumers(value).to_vec();
    while nodes.len() < NODE_LIMIT && waiting.len() < NODE_LIMIT {
        let ready =
            |&index: &usize| Some((index, evaluate(reader, reader.graph.node(index), &known)?));
        let (index, samples) =
            waiting.iter().filter(|it| !reader.taken.contains(it)).find_map(ready)?;
        let result = reader.graph.node(index).result();
        nodes.push(index);
        waiting.retain(|&it| it != index);
        let is_closed = waiting.is_empty() && !known.keys().any(|it| reader.graph.is_output(it));
        if let Some(step) = identify(&samples).filter(|_| is_closed) {
            return Some((step, nodes));
        }
        known.insert(result, samples);
        waiting.extend(reader.graph.consumers(result));
    }
    None
}

fn evaluate(reader: &Reader, node: &Node, known: &HashMap<&str, Samples>) -> Option<Samples> {
    let function: fn(f64, f64) -> f64 = match (node.op(), node.input.len()) {
        ("Add" | "Sum", 2) => |x, y| x + y,
        ("Sub", 2) => |x, y| x - y,
        ("Mul", 2) => |x, y| x * y,
        ("Div", 2) => |x, y| x / y,
        ("Pow", 2) => f64::powf,
        ("Erf", 1) => |x, _| libm::erf(x),
        ("Tanh", 1) => |x, _| x.tanh(),
        ("Sigmoid", 1) => |x, _| sigmoid(x),
        _ => return None,
    };
    let samples = |name: &str| known.get(name).copied().or_else(|| Some([reader.scalar(name)?; _]));
    let (x, y) = (samples(node.input.first()?)?, samples(node.input.last()?)?);
    Some(std::array::from_fn(|at| function(x[at], y[at])))
}

fn sigmoid(x: f64) -> f64 {
    (1.0 + (-x).exp()).recip()
}

fn identify(samples: &Samples) -> Option<Step> {
    let gates: [(Step, Gate); 3] = [
        (Step::Gelu, |x| (1.0 + libm::erf(x * FRAC_1_SQRT_2)) / 2.0),
        (Step::GeluTanh, |x| sigmoid(2.0 * FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3)))),
        (Step::Silu, sigmoid),
    ];
    let agrees =
        |gate: Gate| POINTS.iter().zip(samples).all(|(&x, y)| (x * gate(x) - y).abs() <= TOLERANCE);
    gates.into_iter().find(|&(_, gate)| agrees(gate)).map(|(step, _)| step)
}
