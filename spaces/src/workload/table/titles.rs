//! What a column's title means: one of our columns, under its own name or another tool's, or a
//! [`Foreign`] one.
//!
//! Letter case, spaces, `_` and `-` make no difference.

use std::collections::BTreeSet;

use strum::VariantArray;

use super::{Column, foreign::Foreign};

/// What frameworks, BLAS libraries and their benchmarks call our columns.
const ALIASES: [(Column, &str); 22] = [
    (Column::Op, "type layer_type"),
    (Column::Batch, "batch_size batch_count batches num_batches n_batch nbatches b"),
    (Column::Channels, "in_channels"),
    (Column::Filters, "out_channels"),
    (Column::Kernel, "kernel_size kernel_shape"),
    (Column::Stride, "strides"),
    (Column::Dilation, "dilations"),
    (Column::Pad, "padding pads"),
    (Column::Groups, "group"),
    (Column::TransA, "transpose_a a_transpose a_transposed transposed_a a_trans a_t ta op_a"),
    (Column::TransB, "transpose_b b_transpose b_transposed transposed_b b_trans b_t tb op_b"),
    (Column::Lda, "a_ld"),
    (Column::Ldb, "b_ld"),
    (Column::Ldc, "c_ld"),
    (Column::StrideA, "batch_stride_a a_stride"),
    (Column::StrideB, "batch_stride_b b_stride"),
    (Column::StrideC, "batch_stride_c c_stride"),
    (
        Column::Dtype,
        "data_type element_type a_type a_dtype type_a dtype_a input_type input_dtype in_dtype",
    ),
    (Column::BDtype, "b_type type_b dtype_b weight_type weight_dtype weights_dtype"),
    (Column::ConstB, "constant_b b_const"),
    (Column::Epilogue, "post_ops"),
    (Column::Layout, "storage_order"),
];

/// These name the layout of an image, and say nothing of a product.
const IMAGE_ALIASES: [(Column, &str); 1] = [(Column::Layout, "data_format memory_format")];

const FOREIGN: [(Foreign, &str); 9] = [
    (Foreign::Kind, "type dt op function routine rocblas_function"),
    (Foreign::Precision, "precision prec"),
    (Foreign::Transposes, "trans transpose transposes trans_ab"),
    (Foreign::Order, "order major"),
    (Foreign::Bias, "bias has_bias use_bias with_bias"),
    (Foreign::Activation, "activation act activation_type"),
    (
        Foreign::ResultType,
        "c_type c_dtype type_c dtype_c d_type result_type out_type out_dtype output_type output_dtype",
    ),
    (Foreign::Ldd, "ldd"),
    (Foreign::StrideD, "stride_d"),
];

/// Titles that may mean a column, or something else. CUTLASS describes its operands under A, B and C.
const AMBIGUOUS: [(Column, &str); 2] = [(Column::Batch, "bs l"), (Column::Dtype, "a b c")];

/// Parts of titles that suggest a column, whose cells may then change the product.
const HINTS: [(Column, &str); 10] = [
    (Column::Batch, "batch heads"),
    (Column::TransA, "transp"),
    (Column::Dtype, "dtype precision computetype acctype"),
    (Column::StrideA, "stridea strideb stridec strided"),
    (Column::Lda, "leading"),
    (Column::Layout, "layout major"),
    (Column::Epilogue, "bias activation relu gelu fused fusion residual epilog"),
    (Column::Accumulate, "accum"),
    (Column::BGroup, "quant groupsize"),
    (Column::BScale, "scale"),
];

fn letters(text: &str) -> String {
    text.chars().filter(|&c| !"_- \\".contains(c)).map(|c| c.to_ascii_lowercase()).collect()
}

/// The first whose list has this title.
fn find<T: Copy>(lists: &[(T, &str)], title: &str) -> Option<T> {
    let title = letters(title);
    let is_title = |known: &str| known.bytes().filter(|&it| it != b'_').eq(title.bytes());
    lists.iter().find(|(_, list)| list.split(' ').any(is_title)).map(|&(it, _)| it)
}

impl Column {
    /// The column that has this title as its own, be it `trans_a`, `Trans A` or `transA`.
    pub fn named(title: &str) -> Option<Self> {
        find(&Vec::from_iter(Self::VARIANTS.iter().map(|&it| (it, it.into()))), title)
    }

    /// The same, or else as another tool calls it.
    pub fn titled(title: &str) -> Option<Self> {
        Self::named(title).or_else(|| find(&ALIASES, title)).or_else(|| find(&IMAGE_ALIASES, title))
    }

    /// Whether it means something under this title in a table of products alone.
    pub fn serves_products_as(self, title: &str) -> bool {
        self.serves_products() && find(&IMAGE_ALIASES, title).is_none()
    }

    /// The column of which a title such as `stride_h` names one side.
    pub fn with_side(title: &str) -> Option<Self> {
        const SIDES: [&str; 10] =
            ["h", "w", "y", "x", "height", "width", "top", "left", "bottom", "right"];
        let title = letters(title);
        let mut columns = SIDES.iter().filter_map(|side| Self::titled(title.strip_suffix(side)?));
        columns.find(|column| (Self::Kernel..=Self::Pad).contains(column))
    }

    /// The column that one with this title, which is not read, may stand for.
    pub fn suggested_by(title: &str) -> Option<Self> {
        let part = letters(title);
        let hinted = HINTS.iter().find(|(_, parts)| parts.split(' ').any(|it| part.contains(it)));
        let titled = Self::titled(title).filter(|it| it.serves_products_as(title));
        let foreign = Foreign::titled(title).filter(|it| !it.may_be_note());
        let hinted = hinted.map(|&(column, _)| column);
        find(&AMBIGUOUS, title).or(titled).or(foreign.and_then(Foreign::column)).or(hinted)
    }
}

impl Foreign {
    pub fn titled(title: &str) -> Option<Self> {
        find(&FOREIGN, title)
    }
}

/// The titles that have another meaning than usual among these. Beside `A`, `B` is a matrix and not
/// the batch. Beside `c_type`, `d_type` is the type of D and not our `dtype`.
pub(super) fn overridden<'a>(all: impl Iterator<Item = &'a str>) -> BTreeSet<&'static str> {
    let pairs = [("a", "b"), ("c_type", "d_type")];
    all.filter_map(|title| Some(pairs.iter().find(|it| it.0.eq_ignore_ascii_case(title))?.1))
        .collect()
}
