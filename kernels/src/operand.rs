//! The one description of an array that a kernel reads or writes.
//!
//! C signatures, the text of headers, Rust bindings, IREE's indexing maps, test data and the
//! addresses in generated code all derive from an [`Operand`]. `problem::operands` lists those of
//! a product.
//!
//! An operand is a batch of row-major matrices. Like an indexing map of MLIR's `linalg`, it names
//! the [`Dimension`]s that its rows and columns run along, and is broadcast along the others:
//!
//! | Operand | `axes` | Strides along batch, M, N and K |
//! |---|---|---|
//! | A | `[M, K]` | `m * k`, `k`, 0, 1 |
//! | A transposed B that the batch shares | `[N, K]` | 0, 0, `k`, 1 |
//! | A bias | `[None, N]` | 0, 0, 1, 0 |
//!
//! Quantised weights, their scales and their zero points also have a [`Grouping`] along K. The
//! operands of a convolution have an [`Unfolding`] into more than two axes.

use std::{
    array, fmt,
    ops::{Index, IndexMut},
};

use strum::Display;

use crate::ElementType;

/// A dimension of the iteration space. It indexes arrays that have a value for each, such as
/// [`Problem::dimensions`](crate::Problem::dimensions), and prints as its parameter's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Dimension {
    /// The members of the batch.
    Batch,
    /// The rows of C.
    M,
    /// The columns of C.
    N,
    /// The dimension that is summed over.
    K,
}

impl Dimension {
    /// In the order in which dynamic sizes are passed.
    pub const ALL: [Self; 4] = [Self::Batch, Self::M, Self::N, Self::K];
}

impl<T> Index<Dimension> for [T; 4] {
    type Output = T;

    fn index(&self, dimension: Dimension) -> &T {
        &self[dimension as usize]
    }
}

impl<T> IndexMut<Dimension> for [T; 4] {
    fn index_mut(&mut self, dimension: Dimension) -> &mut T {
        &mut self[dimension as usize]
    }
}

/// Which of a problem's operands this is. It prints as its parameter's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The left input.
    A,
    /// The right input.
    B,
    /// The result, which is the only operand that a kernel writes.
    C,
    /// The scales of B's columns, or of its groups.
    BScale,
    /// The zero points of B's groups.
    BZero,
    /// An operand of an epilogue step.
    Epilogue {
        /// What the step calls it.
        name: &'static str,
        /// How many earlier operands have the same name.
        earlier: usize,
    },
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::A => f.write_str("a"),
            Self::B => f.write_str("b"),
            Self::C => f.write_str("c"),
            Self::BScale => f.write_str("b_scale"),
            Self::BZero => f.write_str("b_zero"),
            Self::Epilogue { name, earlier: 0 } => f.write_str(name),
            Self::Epilogue { name, earlier } => write!(f, "{name}_{}", earlier + 1),
        }
    }
}

/// What an operand's numbers mean, which decides the test data that suits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    Values,
    /// Integers that use only a part of their type's range, ends included.
    Within(i8, i8),
    /// Values that a kernel may round to bytes, with a scale for each group of so many along K.
    Rounded(u32),
    /// Factors for whole rows, columns or groups.
    Scales,
    /// Factors that bring a sum of products to the range of a byte.
    QuantizationScales,
}

/// A leading dimension: the elements from one stored row to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ld {
    /// The rows have no gaps.
    Dense,
    /// Built into the kernel.
    Static(u64),
    /// An argument of the kernel.
    Dynamic,
}

impl Ld {
    /// Its value, if that is known ahead. `columns` is the length of a row, if that is.
    pub fn fixed(self, columns: Option<u64>) -> Option<u64> {
        match self {
            Self::Dense => columns,
            Self::Static(elements) => Some(elements),
            Self::Dynamic => None,
        }
    }
}

/// How a stored row that runs along K is divided. Its last group is whole, even if K ends in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grouping {
    /// The values of K in a group.
    pub size: u32,
    /// The elements that a row stores for each group: one scale, say, or 16 bytes for 32 nibbles.
    pub elements: u32,
}

impl Grouping {
    /// The elements of a stored row.
    pub fn columns(self, k: u64) -> u64 {
        k.div_ceil(self.size.into()) * u64::from(self.elements)
    }

    /// Whether each stored byte holds two values of K.
    pub(crate) fn has_nibbles(self) -> bool {
        self.size == 2 * self.elements
    }
}

/// The static sizes that a convolution's operand has in place of its rows and its columns: the
/// height and the width for its pixels, say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unfolding {
    /// For the rows and for the columns, outermost first, and then zeros.
    sizes: [[u32; 3]; 2],
}

impl Unfolding {
    pub(crate) fn new(axes: [&[u32]; 2]) -> Self {
        Self { sizes: axes.map(|axis| array::from_fn(|at| axis.get(at).copied().unwrap_or(0))) }
    }

    /// The shape of one member of the batch.
    pub fn shape(&self) -> Vec<u64> {
        (0..2).flat_map(|axis| self.along(axis)).collect()
    }

    fn along(&self, axis: usize) -> impl Iterator<Item = u64> {
        self.sizes[axis].into_iter().filter(|&size| size > 0).map(u64::from)
    }
}

/// The shape, strides, element type and role of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// Which operand it is.
    pub role: Role,
    /// The type of its elements.
    pub element: ElementType,
    /// The dimensions that number its stored rows and columns; `None` where there is only one.
    pub axes: [Option<Dimension>; 2],
    /// The leading dimension.
    pub ld: Ld,
    /// Elements from one batch member to the next. `None` for its rows times the leading dimension.
    pub stride: Option<u64>,
    /// If its columns are groups along K. It is then dense.
    pub grouping: Option<Grouping>,
    /// If it belongs to a convolution. It is then dense. The input has its own pixels along M, and
    /// its channels along K.
    pub unfolding: Option<Unfolding>,
    /// It is known ahead, so `pack_b` takes it, and a call does not.
    pub(crate) is_constant: bool,
    pub(crate) meaning: Meaning,
}

impl Operand {
    /// One matrix without gaps for each member of the batch.
    pub(crate) fn matrix(role: Role, element: ElementType, axes: [Dimension; 2]) -> Self {
        Self { axes: axes.map(Some), stride: None, ..Self::scalar(role, element) }
    }

    /// One value for each index along a dimension, shared by the batch.
    pub(crate) fn vector(role: Role, element: ElementType, along: Dimension) -> Self {
        Self { axes: [None, Some(along)], ..Self::scalar(role, element) }
    }

    /// One value for the whole call.
    pub(crate) fn scalar(role: Role, element: ElementType) -> Self {
        Self {
            role,
            element,
            axes: [None; 2],
            ld: Ld::Dense,
            stride: Some(0),
            grouping: None,
            unfolding: None,
            is_constant: false,
            meaning: Meaning::Values,
        }
    }

    /// Whether a kernel writes it.
    pub fn is_output(&self) -> bool {
        self.role == Role::C
    }

    /// Whether all members of the batch read one matrix.
    pub fn is_shared(&self) -> bool {
        self.stride == Some(0) && !self.is_output()
    }

    /// The dimensions that number its members, rows and columns; `None` where there is only one.
    pub fn dimensions(&self) -> [Option<Dimension>; 3] {
        [(!self.is_shared()).then_some(Dimension::Batch), self.axes[0], self.axes[1]]
    }

    /// The sizes of the dimensions along its members, rows and columns.
    pub fn shape<T: Copy + From<u64>>(&self, sizes: [T; 4]) -> [T; 3] {
        let mut shape = self.dimensions().map(|it| it.map_or(1.into(), |it| sizes[it]));
        if let Some(unfolding) = &self.unfolding {
            [shape[1], shape[2]] = [0, 1].map(|axis| unfolding.along(axis).product::<u64>().into());
        }
        shape
    }

    /// The name and the size of each axis of one member, if it belongs to a convolution.
    pub fn tensor_axes(&self) -> Option<Vec<(&'static str, u64)>> {
        let names = |axis: Dimension| match (axis, self.role) {
            (Dimension::M, _) => &["height", "width"][..],
            (Dimension::N, _) => &["filters"],
            (_, Role::A) => &["channels"],
            _ => &["channels/groups", "height", "width"],
        };
        let names = self.axes.into_iter().flatten().flat_map(names).copied();
        Some(names.zip(self.unfolding?.shape()).collect())
    }

    /// The numbers of its members, rows and columns. Only a grouping makes that differ from
    /// [`Self::shape`].
    pub fn stored_shape(&self, sizes: [u64; 4]) -> [u64; 3] {
        let [members, rows, columns] = self.shape(sizes);
        [members, rows, self.grouping.map_or(columns, |grouping| grouping.columns(columns))]
    }

    /// The leading dimension with which kernels are checked, and mostly timed.
    ///
    /// A dynamic one is an odd multiple of 16, so that rows are aligned and spread over the cache
    /// sets. It differs among A, B and C, so that a kernel which confuses them fails its check.
    pub(crate) fn tuned_ld(&self, sizes: [u64; 4]) -> u64 {
        let [.., columns] = self.stored_shape(sizes);
        let gap = [Role::A, Role::B].iter().take_while(|&&role| role != self.role).count() as u64;
        self.ld.fixed(Some(columns)).unwrap_or(16 * ((columns / 16 + 1 + 2 * gap) | 1))
    }

    /// Its stride in elements along each dimension, which is 0 where it is broadcast. With a
    /// grouping, that along K is from one stored element to the next.
    ///
    /// The sizes and the leading dimension may be numbers, or values in generated code, for which
    /// `multiply` emits an instruction. It gets the number of rows and the leading dimension.
    pub(crate) fn strides<T: Copy + From<u64>>(
        &self,
        sizes: [T; 4],
        ld: T,
        multiply: impl FnOnce(T, T) -> T,
    ) -> [T; 4] {
        let [_, rows, _] = self.shape(sizes);
        let member = self.stride.map_or_else(|| multiply(rows, ld), T::from);
        Dimension::ALL.map(|dimension| match self.axes.map(|axis| axis == Some(dimension)) {
            _ if dimension == Dimension::Batch => member,
            [true, _] => ld,
            [_, true] => 1.into(),
            _ => 0.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::Problem;

    #[test]
    fn each_operand_has_its_name_shape_and_strides() {
        let text = "2x3x5x7 f32 trans_b lda=9 stride_b=0 b_scale=runtime bias+scale_m+add_t+bias";
        let (problem, sizes) = (text.parse::<Problem>().unwrap(), [2u64, 3, 5, 7]);
        let found = Vec::from_iter(problem.operands().into_iter().map(|operand| {
            let strides = operand.strides(sizes, operand.tuned_ld(sizes), |rows, ld| rows * ld);
            format!("{} {:?} {strides:?}", operand.role, operand.shape(sizes))
        }));
        let expected = [
            "a [2, 3, 7] [27, 9, 0, 1]",
            "b [1, 5, 7] [0, 0, 7, 1]",
            "c [2, 3, 5] [15, 5, 1, 0]",
            "b_scale [1, 1, 5] [0, 0, 1, 0]",
            "bias [1, 1, 5] [0, 0, 1, 0]",
            "scale_m [1, 1, 3] [0, 1, 0, 0]",
            "add_t [2, 5, 3] [15, 1, 3, 0]",
            "bias_2 [1, 1, 5] [0, 0, 1, 0]",
        ];
        assert_eq!(found, expected);
    }
}
