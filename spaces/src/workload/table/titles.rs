//! What a column's title means: one of our columns, under its own name or another tool's, or a
//! [`Foreign`] one.
//!
//! Letter case, spaces, `_` and `-` make no difference.

use std::{
    collections::{BTreeSet, HashMap},
    sync::LazyLock,
};

use strum::VariantArray;

use super::{Column, foreign::Foreign};

/// What frameworks, BLAS libraries and their benchmarks call our columns.
const ALIASES: [(Column, &str); 24] = [
    (Column::Op, "type layer_type"),
    (Column::Batch, "batch_size batch_count batches num_batches n_batch nbatches bsz b"),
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
    (Column::Dtype, "data_type element_type input_type input_dtype in_dtype"),
    (Column::Dtype, "a_type a_dtype type_a dtype_a"),
    (Column::BDtype, "b_type type_b dtype_b weight_type weight_dtype weights_dtype"),
    (Column::ConstB, "constant_b b_const"),
    (Column::Epilogue, "post_ops"),
    (Column::Layout, "storage_order"),
    (Column::Layout, IMAGE_LAYOUT),
];

/// These say nothing of a product.
const IMAGE_LAYOUT: &str = "data_format memory_format";

const FOREIGN: [(Foreign, &str); 10] = [
    (Foreign::Kind, "type op"),
    (Foreign::Precision, "precision prec dt function routine rocblas_function"),
    (Foreign::Transposes, "trans transpose transposes trans_ab"),
    (Foreign::Order, "order major"),
    (Foreign::Bias, "bias has_bias use_bias with_bias"),
    (Foreign::Activation, "activation act activation_type"),
    (Foreign::ResultType, "c_type c_dtype type_c dtype_c d_type result_type"),
    (Foreign::ResultType, "out_type out_dtype output_type output_dtype"),
    (Foreign::Ldd, "ldd"),
    (Foreign::StrideD, "stride_d"),
];

/// Titles that may mean a column, or something else. CUTLASS describes its operands under A, B and
/// C.
const AMBIGUOUS: [(Column, &str); 2] = [(Column::Batch, "bs l"), (Column::Dtype, "a b c")];

/// Parts of titles that suggest a column, whose cells may then change the product.
const HINTS: [(Column, &str); 10] = [
    (Column::Batch, "batch heads groups"),
    (Column::TransA, "transp"),
    (Column::Dtype, "dtype precision computetype acctype bits typew typex"),
    (Column::StrideA, "stridea strideb stridec strided"),
    (Column::Lda, "leading"),
    (Column::Layout, "layout major aorder border corder"),
    (Column::Epilogue, "bias activation relu gelu fused fusion residual epilog"),
    (Column::Accumulate, "accum"),
    (Column::BGroup, "quant groupsize"),
    (Column::BScale, "scale"),
];

/// Each column by the letters of its own title, and of all its titles.
static OWN: LazyLock<HashMap<String, Column>> =
    LazyLock::new(|| Column::VARIANTS.iter().map(|&it| (letters(it.into()), it)).collect());
static ALL: LazyLock<HashMap<String, Column>> = LazyLock::new(|| {
    let aliases = ALIASES
        .iter()
        .flat_map(|&(it, list)| list.split(' ').map(move |title| (letters(title), it)));
    aliases.chain(OWN.clone()).collect()
});

/// Markdown may have a backslash before `_`.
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
    /// The column with this title, be it `trans_a`, `Trans A`, `transA` or another tool's.
    pub fn titled(title: &str) -> Option<Self> {
        ALL.get(&letters(title)).copied()
    }

    /// Whether this is its own title, and not another tool's.
    pub fn is_named(self, title: &str) -> bool {
        OWN.get(&letters(title)) == Some(&self)
    }

    /// Whether it means something under this title in a table of products alone.
    pub fn serves_products_as(self, title: &str) -> bool {
        self.serves_products() && find(&[((), IMAGE_LAYOUT)], title).is_none()
    }

    /// The column of which a title such as `stride_h` names one side.
    pub fn with_side(title: &str) -> Option<Self> {
        const SIDES: [&str; 10] =
            ["h", "w", "y", "x", "height", "width", "top", "left", "bottom", "right"];
        let title = letters(title);
        let mut columns = SIDES.iter().filter_map(|side| Self::titled(title.strip_suffix(side)?));
        columns.find(|column| (Self::Kernel..=Self::Pad).contains(column))
    }

    /// The warning for a title that may stand for this column.
    pub fn unread_under(self, title: &str) -> String {
        format!(
            "column {title:?} may change the product, but was not read; ours for that is {self}"
        )
    }

    /// The column that one with this title, which is not read, may stand for.
    pub fn suggested_by(title: &str) -> Option<Self> {
        let letters = letters(title);
        let hinted =
            HINTS.iter().find(|(_, parts)| parts.split(' ').any(|it| letters.contains(it)));
        find(&AMBIGUOUS, title)
            .or(Self::titled(title).filter(|it| it.serves_products_as(title)))
            .or(Foreign::titled(title).filter(|it| !it.may_be_note()).and_then(Foreign::column))
            .or(hinted.map(|&(column, _)| column))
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
