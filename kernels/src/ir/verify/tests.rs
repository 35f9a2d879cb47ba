//! Each test plants faults in functions that are otherwise sound. That sound kernels pass is tested
//! by every other test of the crate, since each generated function is verified.

use super::*;
use crate::{
    ElementType::{self, *},
    ir::{Address, BinaryOp, Induction, IntOp, MacShape, Portion, Source, Type},
};

const EVERYTHING: Capabilities = Capabilities {
    vector_bytes: 32,
    registers: 16,
    folds_broadcasts: true,
    multiplies_by_lane: true,
    has_masks: true,
};

const POINTER: Reg = Reg(0);
const AT: Address = Address { base: POINTER, index: None, offset: 0 };
const X: Reg = Reg(1);
const COUNTER: Reg = Reg(2);
const U: Vreg = Vreg(0);
const V: Vreg = Vreg(1);
const W: Vreg = Vreg(2);

fn function(body: impl Into<Vec<Stmt>>) -> Function {
    let (parameters, body) = (vec![POINTER], body.into());
    Function {
        parameters,
        float_parameters: Vec::new(),
        body,
        result: None,
        scalar_count: 3,
        vector_count: 3,
    }
}

fn fault(body: impl Into<Vec<Stmt>>) -> Option<Fault> {
    verify(&function(body), EVERYTHING).err().map(|error| error.fault)
}

fn ty(element: ElementType) -> Type {
    Type { element, bytes: 32 }
}

fn vector(dst: Vreg, element: ElementType, op: Op) -> Stmt {
    Stmt::Vector { dst, ty: ty(element), op }
}

fn load(dst: Vreg, element: ElementType) -> Stmt {
    vector(dst, element, Op::Load { from: AT, bytes: 32 })
}

fn double(value: Vreg, element: ElementType) -> Stmt {
    vector(value, element, Op::Binary(BinaryOp::Add, value, Source::Reg(value)))
}

fn to_float(value: Vreg) -> Stmt {
    vector(value, F32, Op::Convert { from: I32, source: Source::Reg(value) })
}

fn mask(dst: Vreg) -> Stmt {
    vector(dst, F32, Op::Mask(Scalar::Const(3)))
}

fn load_masked(mask: Vreg) -> Stmt {
    vector(W, F32, Op::LoadMasked { from: AT, mask })
}

fn compute(dst: Reg, op: IntOp, right: Scalar) -> Stmt {
    Stmt::Compute { dst, op, left: Scalar::Reg(POINTER), right }
}

fn define(dst: Reg) -> Stmt {
    compute(dst, IntOp::Add, Scalar::Const(1))
}

fn read(base: Reg) -> Stmt {
    Stmt::Prefetch(Address { base, ..AT })
}

fn plain_loop(body: impl Into<Vec<Stmt>>) -> Loop {
    let (trips, body) = (Scalar::Const(2), body.into());
    Loop { label: "loop", trips, counter: COUNTER, inductions: Vec::new(), body }
}

fn repeat(body: impl Into<Vec<Stmt>>) -> Stmt {
    Stmt::Loop(plain_loop(body))
}

fn branch(then: impl Into<Vec<Stmt>>, otherwise: impl Into<Vec<Stmt>>) -> Stmt {
    let (then, otherwise) = (then.into(), otherwise.into());
    Stmt::If(If { label: "branch", value: POINTER, bound: 0, then, otherwise })
}

fn mistyped(value: Vreg, expected: ElementType, found: ElementType) -> Option<Fault> {
    let [expected, found] = [expected, found].map(Contents::Elements);
    Some(Fault::Type { value, expected, found })
}

#[test]
fn a_register_is_defined_before_it_is_used() {
    let (x, u) = (AnyReg::Scalar(X), AnyReg::Vector(U));
    assert_eq!(fault([define(X), read(X), load(U, F32), double(U, F32)]), None);
    assert_eq!(fault([read(X), define(X)]), Some(Fault::Undefined(x)));
    assert_eq!(fault([double(U, F32)]), Some(Fault::Undefined(u)));
    assert_eq!(fault([read(Reg(3))]), Some(Fault::UnknownRegister(AnyReg::Scalar(Reg(3)))));

    let multiply_add = vector(U, F32, Op::MulAdd(MacShape::float(F32), V, Source::Reg(V)));
    assert_eq!(fault([load(V, F32), multiply_add]), Some(Fault::Undefined(u)));
    let returns_x = Function { result: Some(Scalar::Reg(X)), ..function([]) };
    assert_eq!(verify(&returns_x, EVERYTHING).unwrap_err().fault, Fault::Undefined(x));
}

#[test]
fn a_scalar_is_defined_once() {
    assert_eq!(fault([define(POINTER)]), Some(Fault::Redefined(POINTER)));
    assert_eq!(fault([branch([define(X)], [define(X)])]), Some(Fault::Redefined(X)));
    assert_eq!(fault([repeat([repeat([])])]), Some(Fault::Redefined(COUNTER)));
}

#[test]
fn a_definition_ends_with_its_block() {
    let [x, u] = [AnyReg::Scalar(X), AnyReg::Vector(U)].map(|reg| Some(Fault::OutOfScope(reg)));
    assert_eq!(fault([define(X), repeat([branch([read(X)], [read(X)])]), read(X)]), None);
    assert_eq!(fault([repeat([define(X)]), read(X)]), x);
    assert_eq!(fault([branch([define(X)], [read(X)])]), x);
    assert_eq!(fault([branch([load(U, F32), double(U, F32)], []), double(U, F32)]), u);
    assert_eq!(fault([repeat([load(U, F32)]), load(U, F32)]), u);
}

#[test]
fn an_operation_takes_its_own_element_type() {
    assert_eq!(fault([load(U, I32), to_float(U), double(U, F32)]), None);
    assert_eq!(fault([load(U, I32), double(U, F32)]), mistyped(U, F32, I32));
    assert_eq!(fault([load(U, F32), to_float(U)]), mistyped(U, I32, F32));
    assert_eq!(
        fault([load(U, F32), vector(V, I32, Op::Narrow(U, ElementType::I8))]),
        mistyped(U, I32, F32)
    );

    let bytes = MacShape { a: U8, b: I8, sum: I16, depth: 2, fused: false };
    let product = |left, right| vector(W, I16, Op::Product(bytes, left, Source::Reg(right)));
    assert_eq!(fault([load(U, U8), load(V, I8), product(U, V)]), None);
    assert_eq!(fault([load(U, U8), load(V, I8), product(V, U)]), mistyped(V, U8, I8));
}

#[test]
fn zeros_and_bytes_suit_any_element_type() {
    assert_eq!(fault([vector(U, I32, Op::Zero), double(U, F64)]), None);
    assert_eq!(fault([load(U, U8), double(U, F32), double(U, F64)]), mistyped(U, F64, F32));
}

#[test]
fn a_type_outlasts_a_branch_whose_arms_agree() {
    let converted = || branch([to_float(U)], [to_float(U)]);
    assert_eq!(fault([load(U, I32), converted(), double(U, I32)]), mistyped(U, I32, F32));
    assert_eq!(fault([load(U, I32), branch([to_float(U)], []), double(U, F32)]), None);
}

#[test]
fn malformed_operations_are_refused() {
    let (from, piece) = (AT, |bytes, index| Fault::Piece { bytes, index });
    for (element, op, expected) in [
        (I32, Op::Binary(BinaryOp::Div, U, Source::Reg(U)), Fault::ResultType(ty(I32))),
        (I8, Op::Binary(BinaryOp::Add, U, Source::Reg(U)), Fault::ResultType(ty(I8))),
        (F64, Op::MulAdd(MacShape::float(F32), U, Source::Reg(U)), Fault::ResultType(ty(F64))),
        (F32, Op::Convert { from: F64, source: Source::Reg(U) }, Fault::ResultType(ty(F32))),
        (F32, Op::UpperHalf(U), Fault::VectorWidth(Type { element: F32, bytes: 64 })),
        (F32, Op::Load { from, bytes: 12 }, piece(12, 0)),
        (F32, Op::Load { from, bytes: 64 }, piece(64, 0)),
        (F32, Op::Insert { into: U, from, bytes: 4, index: 4 }, piece(4, 4)),
        (F32, Op::Broadcast { from: Source::Reg(U), bytes: 16 }, piece(16, 0)),
        (F32, Op::Product(MacShape::float(F32), U, Source::Lane(U, 8)), piece(4, 8)),
        (F32, Op::Mask(Scalar::Const(9)), Fault::MaskCount { ty: ty(F32), count: 9 }),
    ] {
        assert_eq!(fault([load(U, U8), vector(V, element, op)]), Some(expected), "{op:?}");
    }
    let store = Stmt::Store { value: U, to: AT, portion: Portion::Piece { bytes: 8, index: 2 } };
    assert_eq!(fault([load(U, U8), store]), Some(piece(8, 2)));
    let store = Stmt::Store { value: U, to: AT, portion: Portion::Piece { bytes: 16, index: 2 } };
    assert_eq!(fault([load(U, U8), store]), Some(piece(16, 2)));
}

#[test]
fn addresses_and_divisors_have_their_limits() {
    let scaled = Stmt::Prefetch(Address { index: Some((POINTER, 3)), ..AT });
    assert_eq!(fault([scaled]), Some(Fault::AddressScale(3)));
    for divisor in [Scalar::Const(0), Scalar::Reg(POINTER)] {
        assert_eq!(fault([compute(X, IntOp::Rem, divisor)]), Some(Fault::Divisor(divisor)));
    }
}

#[test]
fn from_1_to_63_low_bits_can_be_kept() {
    let keeping = |count| fault([compute(X, IntOp::LowBits, count)]);
    assert_eq!([1, 63].map(Scalar::Const).map(keeping), [None; 2]);
    for count in [Scalar::Const(0), Scalar::Const(64), Scalar::Reg(POINTER)] {
        assert_eq!(keeping(count), Some(Fault::BitCount(count)));
    }
}

#[test]
fn a_back_end_gets_only_what_it_implements() {
    let multiply = |right| Op::Product(MacShape::float(F32), U, right);
    for (op, lacking) in [
        (Op::Mask(Scalar::Const(1)), Capabilities { has_masks: false, ..EVERYTHING }),
        (multiply(Source::Lane(U, 0)), Capabilities { multiplies_by_lane: false, ..EVERYTHING }),
        (multiply(Source::Broadcast(AT)), Capabilities { folds_broadcasts: false, ..EVERYTHING }),
    ] {
        let function = function([load(U, F32), vector(V, F32, op)]);
        assert_eq!(verify(&function, EVERYTHING), Ok(()));
        let fault = verify(&function, lacking).unwrap_err().fault;
        assert!(matches!(fault, Fault::Unsupported(_)), "{op:?}: {fault}");
    }
}

#[test]
fn a_loop_keeps_its_structure() {
    let never = Loop { trips: Scalar::Const(0), ..plain_loop([]) };
    assert_eq!(fault([Stmt::Loop(never)]), Some(Fault::TripCount(0)));
    assert_eq!(fault([repeat([read(COUNTER)])]), Some(Fault::CounterUsed(COUNTER)));

    let stepping = |step| {
        let inductions = vec![Induction { reg: X, start: Scalar::Reg(POINTER), step }];
        Stmt::Loop(Loop { inductions, ..plain_loop([read(X)]) })
    };
    assert_eq!(fault([stepping(Scalar::Const(4))]), None);
    assert_eq!(fault([stepping(Scalar::Reg(X))]), Some(Fault::Undefined(AnyReg::Scalar(X))));

    let [before, after] = [I32, F32].map(Contents::Elements);
    let changed = Fault::LoopCarriedType { value: U, before, after };
    assert_eq!(fault([load(U, I32), repeat([to_float(U)])]), Some(changed));
}

#[test]
fn only_the_latest_mask_is_used() {
    assert_eq!(fault([mask(U), repeat([branch([load_masked(U)], [])])]), None);
    let stale = Some(Fault::StaleMask(U));
    assert_eq!(fault([mask(U), mask(V), load_masked(U)]), stale);
    assert_eq!(fault([mask(U), branch([mask(V)], []), load_masked(U)]), stale);
    assert_eq!(fault([mask(U), repeat([load_masked(U), mask(V)])]), stale);
}

#[test]
fn masks_and_data_do_not_mix() {
    let (selection, floats) = (Contents::Mask { lane_bytes: 4 }, Contents::Elements(F32));
    let wrong = |expected, found| Some(Fault::Type { value: U, expected, found });
    assert_eq!(fault([load(U, F32), load_masked(U)]), wrong(selection, floats));
    assert_eq!(fault([mask(U), double(U, F32)]), wrong(floats, selection));
}

#[test]
fn an_error_says_where_it_is() {
    let function = function([repeat([branch([], []), branch([read(X)], [])])]);
    let message = verify(&function, EVERYTHING).unwrap_err().to_string();
    assert_eq!(
        message,
        r#"Scalar(Reg(1)) is used before it is defined, within ["loop", "branch"]"#
    );
}
