//! The manual's lines of Rust, each in a test.

use std::error::Error;

use tilewright_kernels::{Encoding, Tiling};
use tilewright_results::{Query, Winners, kernels::Problem};

use crate::support::Sandbox;

#[test]
fn a_compiler_gets_an_answer() -> Result<(), Box<dyn Error>> {
    let sandbox = Sandbox::new();
    sandbox.run("tune 8x8x8 --trials 1");
    let path = sandbox.path("tilewright.db");

    let winners = Winners::from_database(path)?;
    let query = Query::new(winners.platform("host")?);
    let answer = winners.answer(&Problem::new(128, 768, 768), &query)?;

    assert!(answer.is_miss() && !winners.answer(&Problem::new(8, 8, 8), &query)?.is_miss());
    Ok(())
}

#[test]
fn a_compiler_asks_about_a_convolution() -> Result<(), Box<dyn Error>> {
    use tilewright_results::kernels::{Convolution, Size};

    let mut convolution = Convolution::new([64, 56, 56], 128, 3);
    (convolution.stride, convolution.pad) = ([2; 2], [1; 4]);
    let mut problem = Problem::convolution(convolution)?;
    (problem.batch, problem.epilogue) = (Size::Static(8), "bias+relu".parse()?);

    let winners = Winners::default();
    let answer = winners.answer(&problem, &Query::new(winners.platform("host")?))?;
    let text = "conv 8x64x56x56 filters=128 kernel=3 stride=2 pad=1 bias+relu";
    assert_eq!(answer.problem.to_string(), text);
    Ok(())
}

#[test]
fn threads_share_an_unpacking() {
    let encoding =
        Encoding { inner_dims_pos: vec![0], inner_tiles: vec![7], ..Encoding::default() };
    let (tiling, original) = (Tiling::new(&encoding, &[50, 60]).unwrap(), Vec::from_iter(0..3000));
    let (packed, mut plain) = (tiling.pack(&original, 0).unwrap(), vec![0; 3000]);

    std::thread::scope(|scope| {
        for (index, part) in plain.chunks_mut(1000).enumerate() {
            let (tiling, packed) = (&tiling, &packed);
            scope.spawn(move || tiling.unpack_part(packed, index * 1000, part).unwrap());
        }
    });

    assert_eq!(plain, original);
}
