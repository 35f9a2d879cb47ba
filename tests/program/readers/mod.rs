//! No damage to an input makes its reader panic or hang. `scripts/fuzz` goes on from here.

mod table;

use std::{fs, path::Path, sync::mpsc, thread, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use self::table::{READERS, feed};
use crate::support::root;

const CASES: u64 = 300;
/// A case takes milliseconds.
const HANG: Duration = Duration::from_secs(120);
/// Ends of ranges, and the marks of the formats.
const WORDS: &str = "0 1 -1 .. 65536 2147483647 4294967296 18446744073709551616 1e308 nan x , ; : \
                     = + ( ) [ ] { } \" # % é \n \r \0";

fn files_in(folder: &Path) -> Vec<Vec<u8>> {
    let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

fn damaged(sample: &[u8], rng: &mut StdRng) -> Vec<u8> {
    let (mut bytes, words) = (sample.to_vec(), Vec::from_iter(WORDS.split(' ')));
    for _ in 0..rng.random_range(1..4) {
        let start = rng.random_range(0..=bytes.len());
        let end = bytes.len().min(start + rng.random_range(0..4));
        let word = words.choose(rng).unwrap().bytes();
        match rng.random_range(0..8) {
            0 => bytes.truncate(start),
            1 => drop(bytes.splice(start..start, bytes[start / 2..start].to_vec())),
            2 | 3 => bytes[start..end].iter_mut().for_each(|byte| *byte ^= 1 << (start % 8)),
            // A digit is where a number can change and the syntax stay.
            4 | 5 => {
                let digit = bytes[start..].iter().position(u8::is_ascii_digit);
                digit.inspect(|digit| drop(bytes.splice(start + digit..=start + digit, word)));
            }
            _ => drop(bytes.splice(start..end, word)),
        }
    }
    bytes
}

#[test]
fn damaged_input_is_read_or_refused() {
    for (name, reader) in READERS {
        let samples = files_in(&root().join("tests/samples").join(name));
        assert!(samples.iter().all(|sample| feed(reader, sample)), "{name} refuses a sample");
        let is_taken = |&seed: &u64| {
            let rng = &mut StdRng::seed_from_u64(seed);
            let input = damaged(samples.choose(rng).unwrap(), rng);
            let ((sender, receiver), copy) = (mpsc::channel(), input.clone());
            thread::spawn(move || sender.send(feed(reader, &copy)));
            receiver
                .recv_timeout(HANG)
                .unwrap_or_else(|_| panic!("{name}, seed {seed}: {}", input.escape_ascii()))
        };
        let taken = (0..CASES).filter(is_taken).count() as u64;
        assert!(0 < taken && taken < CASES, "{name} took {taken}, so the damage shows nothing");
    }
}
