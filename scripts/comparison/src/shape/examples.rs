//! Small shapes for tests.

use serde_json::{Value, json};

use super::{B, Shape};
use crate::dtype::Dtype;

impl Shape {
    /// Two products of 30x20x10 with a transposed B, in which every operand has padded rows.
    pub fn example(dtype: Dtype) -> Self {
        let problem = json!({
            "batch": 2, "m": 30, "n": 20, "k": 10, "trans_a": false, "trans_b": true,
            "lda": 11, "ldb": 13, "ldc": 24, "const_b": false,
            "dtype": dtype.to_string(), "b_dtype": dtype.of_operands()[B].to_string(),
        });
        Self::example_of(problem)
    }

    /// A product of 3x20x1000 with `u4` weights in groups of 32, but for these changes.
    pub fn grouped_example(changes: Value) -> Self {
        let mut problem = json!({
            "batch": 1, "m": 3, "n": 20, "k": 1000, "trans_a": false, "trans_b": true,
            "const_b": true, "dtype": "f32", "b_dtype": "u4", "b_group": 32,
        });
        problem.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        Self::example_of(problem)
    }

    /// A depthwise convolution of 2x1x4, with two dilated taps, a stride and a pad on the left.
    pub fn convolution_example(layout: &str, epilogue: &str) -> Self {
        Self::example_of(json!({
            "batch": 1, "m": 2, "n": 2, "k": 2, "trans_a": layout == "nchw", "trans_b": true,
            "const_b": true, "dtype": "f32", "b_dtype": "f32", "epilogue": epilogue,
            "conv": {
                "channels": 2, "height": 1, "width": 4, "filters": 2, "kernel": [1, 2],
                "stride": [1, 2], "dilation": [1, 2], "pad": [0, 1, 0, 0], "groups": 2,
                "layout": layout,
            },
        }))
    }
}
