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
