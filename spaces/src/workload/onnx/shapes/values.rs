//! Keeps symbolic tensors small, so that no model makes inference slow.
//!
//! A tensor has values only if they are a few integers: the kind that shapes are computed from.

use rten_shape_inference::{SymExpr, SymTensor, SymbolGen, SymbolMap};

use super::overflow::can_fold;
use crate::workload::onnx::{
    ModelFile,
    proto::{DataType, Tensor},
};

/// The most values of a tensor, and the most axes.
pub(super) const VALUE_LIMIT: usize = 64;

/// A deeper expression becomes a new symbol.
const DEPTH_LIMIT: u32 = 8;

/// A larger float is no size.
const FLOAT_LIMIT: f64 = 65536.0;

pub(super) fn unknown() -> SymTensor {
    SymTensor::unknown("")
}

pub(super) fn has_sizes(tensor: &SymTensor) -> bool {
    tensor.shape().is_some_and(|mut sizes| sizes.all(|it| matches!(it, SymExpr::Value(_))))
}

pub(super) fn without_values(tensor: &SymTensor) -> SymTensor {
    tensor.shape().map_or_else(unknown, |sizes| SymTensor::from_shape(sizes.collect()))
}

/// Values saturate, as the open end of a `Slice` needs.
pub(super) fn vector(values: &[i64]) -> SymTensor {
    SymTensor::from_vec(values.iter().map(|&it| SymExpr::Value(saturated(it))).collect())
}

pub(super) fn saturated(value: i64) -> i32 {
    value.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

pub(super) fn of_constant(file: &ModelFile, tensor: &Tensor) -> SymTensor {
    let size = |&it: &i64| i32::try_from(it).ok().filter(|&it| it >= 0).map(SymExpr::Value);
    let sizes: Option<Vec<_>> = tensor.dims.iter().map(size).collect();
    match (sizes, integers(file, tensor).as_deref()) {
        (Some(sizes), Some([only])) if sizes.is_empty() => SymTensor::from_scalar(only.clone()),
        (Some(_), Some(values)) => SymTensor::from_vec(values.to_vec()),
        (Some(sizes), None) if sizes.len() <= VALUE_LIMIT => SymTensor::from_shape(sizes),
        _ => unknown(),
    }
}

fn integers(file: &ModelFile, tensor: &Tensor) -> Option<Vec<SymExpr>> {
    let is_float = matches!(tensor.data_type(), DataType::Float | DataType::Double);
    let integer = |value: f64| {
        let fits = !is_float || value.fract() == 0.0 && value.abs() <= FLOAT_LIMIT;
        fits.then_some(SymExpr::Value(value as i32))
    };
    let numbers = (tensor.dims.len() <= 1).then(|| file.numbers(tensor, VALUE_LIMIT))??;
    numbers.into_iter().map(integer).collect()
}

/// The tensor with its constants folded, and within the limits.
pub(super) fn tidy(tensor: SymTensor, fresh: &mut SymbolGen) -> SymTensor {
    let mut simplest = |it: &SymExpr| {
        if !can_fold(it) {
            return fresh.generate();
        }
        let simple = it.eval(&SymbolMap::new(&[])).map_or_else(|_| it.simplify(), SymExpr::Value);
        if simple.exceeds_depth(DEPTH_LIMIT) { fresh.generate() } else { simple }
    };
    if let Some(value) = tensor.as_scalar() {
        return SymTensor::from_scalar(simplest(value));
    }
    if let Some(values) = tensor.as_vector().filter(|it| it.len() <= VALUE_LIMIT) {
        return SymTensor::from_vec(values.iter().map(simplest).collect());
    }
    let Some(sizes) = tensor.shape().filter(|it| it.len() <= VALUE_LIMIT) else { return unknown() };
    let sizes = Vec::from_iter(sizes.map(|it| simplest(&it)));
    let is_negative = |size: &SymExpr| matches!(size, SymExpr::Value(..0));
    if sizes.iter().any(is_negative) { unknown() } else { SymTensor::from_shape(sizes) }
}
