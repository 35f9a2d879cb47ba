//! Calls the Rust modules of two convolutions, rightly and wrongly. `names.rs` imports them.

#![deny(warnings)]

#[path = "out/kernels.rs"]
mod kernels;

include!("names.rs");

use kernels::Error;

fn main() {
    the_input_has_its_own_size();
    parts_cover_any_batch();
    println!("right");
}

/// `conv 2x4x4 filters=1 kernel=1 stride=2 add`, whose input is larger than m x k.
fn the_input_has_its_own_size() {
    let (b, mut c) = (strided::pack_b(&[1., 100.]).unwrap(), [0.; 4]);
    let a = Vec::from_iter((0..16).flat_map(|pixel| [pixel as f32, 1.]));
    strided::run(&a, &b, &mut c, &[0.5; 4]).unwrap();
    assert_eq!(c, [100.5, 102.5, 108.5, 110.5]);
    let length = |operand, needed, found| Err(Error::Length { operand, needed, found });
    assert_eq!(strided::run(&a[..8], &b, &mut c, &[0.; 4]), length("a", 32, 8));
    assert_eq!(strided::run(&a, &b, &mut [0.; 16], &[0.; 4]), length("c", 4, 16));
    assert_eq!(strided::run(&a, &b, &mut c, &[0.; 16]), length("add", 4, 16));
}

/// `conv 1..4x2x2x2 filters=2 kernel=3 pad=1 groups=2 nchw bias`, whose input is smaller.
fn parts_cover_any_batch() {
    let b = depthwise::pack_b(&[[1.; 9], [2.; 9]].concat()).unwrap();
    for batch in [0, 1, 7] {
        let (a, mut c) = ([[1.; 4], [10.; 4]].concat().repeat(batch), vec![0.; 8 * batch]);
        std::thread::scope(|scope| {
            for part in depthwise::parts(&a, &b, &mut c, &[0., 1.], batch).unwrap() {
                scope.spawn(|| part.run());
            }
        });
        assert_eq!(c, [[4.; 4], [81.; 4]].concat().repeat(batch));
    }
    let short = depthwise::run(&[0.; 8], &b, &mut [0.; 16], &[0.; 2], 2);
    assert_eq!(short, Err(Error::Length { operand: "a", needed: 16, found: 8 }));
    let dense = depthwise::pack_b(&[0.; 36]).unwrap_err();
    assert_eq!(dense, Error::Length { operand: "b", needed: 18, found: 36 });
}
