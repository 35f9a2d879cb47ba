use crate::ElementType;

/// The facts about an instruction set that shape a kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capabilities {
    pub vector_bytes: u32,
    /// The vector registers that are left when the encoder has taken what it needs.
    pub registers: u32,
    /// A multiply-add can broadcast an input from memory by itself.
    pub folds_broadcasts: bool,
    /// A multiply-add can take any one lane of a register for all of an input.
    pub multiplies_by_lane: bool,
    /// Loads and stores can be limited to a number of lanes that only the call knows.
    pub has_masks: bool,
}

/// A multiply-accumulate shape: each lane of `sum` gains `depth` products of `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MacShape {
    pub a: ElementType,
    pub b: ElementType,
    pub sum: ElementType,
    pub depth: u32,
    /// One instruction multiplies and adds. Otherwise the products take a register.
    pub fused: bool,
}

impl MacShape {
    pub const fn float(element: ElementType) -> Self {
        Self { a: element, b: element, sum: element, depth: 1, fused: true }
    }
}
