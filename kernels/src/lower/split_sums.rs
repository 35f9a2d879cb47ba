//! Adds up sums of two byte products without widening each of them.
//!
//! Widening takes the integer multiplier a second time, and some cores have only one. Instead, one
//! accumulator adds the pair sums and wraps, while another adds their upper bytes. Their difference
//! is the sum of the lower bytes, which has not wrapped as long as it is below 2^15. That limits a
//! block of K to [`SPLIT_DEPTH`](crate::plan::SPLIT_DEPTH).

use crate::{
    ElementType::I16,
    ir::{BinaryOp, Builder, MacShape, Op, Shift, Source, Type, Vreg},
};

/// `ty` is that of the widened sums, and `pairs` the shape of the products.
pub(crate) fn add(
    b: &mut Builder,
    ty: Type,
    [wrapped, upper]: [Vreg; 2],
    pairs: MacShape,
    (left, right): (Vreg, Source),
) {
    let ty = Type { element: I16, ..ty };
    let products = b.products(ty, pairs, left, right);
    b.update(wrapped, ty, Op::Binary(BinaryOp::Add, wrapped, Source::Reg(products)));
    let bytes = b.shift(ty, products, Shift::RightSigned, 8);
    b.update(upper, ty, Op::Binary(BinaryOp::Add, upper, Source::Reg(bytes)));
}

/// The sums in 32 bits.
pub(super) fn total(b: &mut Builder, ty: Type, [wrapped, upper]: [Vreg; 2]) -> Vreg {
    let short = Type { element: I16, ..ty };
    let shifted = b.shift(short, upper, Shift::Left, 8);
    let lower = b.binary(short, BinaryOp::Sub, wrapped, shifted);
    let [lower, upper] = [lower, upper].map(|sums| b.vector(ty, Op::WideningPairSum(sums)));
    let upper = b.shift(ty, upper, Shift::Left, 8);
    b.binary(ty, BinaryOp::Add, lower, upper)
}
