//! Every reader, with what a command then does with its result. The seeded test and the fuzzer
//! both feed them. Each says whether it took the input, and `tests/samples/NAME` has some that it does.

use std::{collections::HashSet, fs, path::Path, rc::Rc};

use strum::VariantArray;
use tilewright::{
    internal::{
        Array, FileProblem, Recording, Template, Trace, Transcript, iree_calls, replay, traced_rows,
    },
    search::StrategyKind,
};
use tilewright_kernels::{Encoding, Isa, Problem, Target, Tiling, complete_config, generate};
use tilewright_results::{Database, Member, Query, Winners, export_c, export_rust, merge};
use tilewright_spaces::{
    kernel::{KernelSpace, Preset, Setting},
    workload::{
        Item, OutsideTime, Workload,
        internal::{Journal, Stream, is_free_identifier},
        onnx::{Dims, Model, ModelFile},
    },
};

/// Takes a file, in a folder of its own.
pub type Reader = fn(&Path) -> Option<()>;

pub const READERS: [(&str, Reader); 21] = [
    ("baseline", baseline),
    ("benchdnn", workload),
    ("config", config),
    ("database", database),
    ("encoding", encoding),
    ("iree_calls", |file| (!iree_calls(&text(file)).is_empty()).then_some(())),
    ("lock", lock),
    ("log", workload),
    ("misses", misses),
    ("mlir", workload),
    ("npy", npy),
    ("onnx", onnx),
    ("recording", recording),
    ("setting", setting),
    ("space", |file| search_in(&Preset::load(file).ok()?)),
    ("stream", stream),
    ("table", workload),
    ("template", template),
    ("trace", trace),
    ("transcript", transcript),
    ("tuning_file", tuning_file),
];

/// Gives the bytes to the reader.
pub fn feed(reader: Reader, bytes: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("input");
    fs::write(&file, bytes).unwrap();
    reader(&file).is_some()
}

fn text(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}

fn assert_sound(item: &Item) {
    assert!(is_free_identifier(&item.name) && item.weight > 0.0, "{item:?}");
    assert_eq!(item.problem.to_string().parse(), Ok(item.problem.clone()));
}

fn workload(file: &Path) -> Option<()> {
    let workload = Workload::read([file], drop).ok()?;
    workload.items().iter().for_each(assert_sound);
    let names = HashSet::<_>::from_iter(workload.items().iter().map(|item| &item.name));
    assert_eq!(names.len(), workload.items().len());
    Some(())
}

fn onnx(file: &Path) -> Option<()> {
    let dims = Dims::from([("tokens".into(), "1..9".parse().unwrap())]);
    let model = Model::new(ModelFile::read(file).ok()?, &dims).ok()?;
    model.layers.iter().for_each(|layer| assert_sound(&layer.item()));
    Some(())
}

fn stream(file: &Path) -> Option<()> {
    let mut stream = Stream::new(fs::File::open(file).unwrap(), "input");
    let outcomes = Vec::from_iter(std::iter::from_fn(|| stream.read(drop)));
    outcomes.iter().flatten().for_each(assert_sound);
    outcomes.iter().all(Result::is_ok).then_some(())
}

fn misses(file: &Path) -> Option<()> {
    let (before, item) = (fs::read(file).unwrap(), Item::new("new", Problem::new(5, 6, 7)));
    let outcome = Journal::new(file).add(&item);
    let after = fs::read(file).unwrap();
    assert!(after.starts_with(&before) && (outcome.is_ok() || after == before));
    outcome.ok()
}

fn baseline(file: &Path) -> Option<()> {
    let times = OutsideTime::read(file, drop).ok()?;
    assert!(times.iter().all(|time| time.seconds > 0.0 && time.seconds.is_finite()));
    Some(())
}

/// A problem, and on the next line its `--config`. What the validator accepts must generate.
fn config(file: &Path) -> Option<()> {
    let text = text(file);
    let (problem, knobs) = text.split_once('\n')?;
    let (problem, knobs) = (problem.parse().ok()?, knobs.parse().ok()?);
    let isa = Isa::VARIANTS[text.len() % Isa::VARIANTS.len()];
    if let Ok(config) = complete_config(&problem, &Target::typical(isa), &knobs) {
        assert_eq!(config.to_compact_json().parse().ok().as_ref(), Some(&config));
        generate(&problem, &config, isa).unwrap();
    }
    Some(())
}

/// A `--set` on each line.
fn setting(file: &Path) -> Option<()> {
    let settings: Vec<Setting> =
        text(file).lines().map(str::parse).collect::<Result<_, _>>().ok()?;
    search_in(&Preset::default().with(&settings))
}

fn search_in(preset: &Preset) -> Option<()> {
    let (problem, target) = (Problem::new(19, 33, 70), Target::typical(Isa::Avx2));
    let space = Rc::new(KernelSpace::new(&problem, &target, preset, 1).ok()?);
    generate(&problem, &space.config(space.start()).unwrap(), target.isa).unwrap();
    Some(())
}

/// Whatever is accepted has a default config that its own constraints allow.
fn tuning_file(file: &Path) -> Option<()> {
    for problem in FileProblem::read_all(file, drop).ok()? {
        let default = serde_json::to_string(&problem.answer(&Winners::default(), None).config);
        problem.answer_with(&default.unwrap(), None).unwrap();
    }
    Some(())
}

fn template(file: &Path) -> Option<()> {
    let (item, winners) = (Item::new("fc", Problem::new(2, 3, 4)), Winners::default());
    let query = Query::new(winners.platform("avx2").unwrap());
    let answer = winners.answer(&item.problem, &query).unwrap().named(&item);
    Template::read(file).ok()?.render(&[answer], &[]).ok().map(drop)
}

/// The file is the slots of the tracer's table, and also the start of what lies before them.
fn trace(file: &Path) -> Option<()> {
    let slots = fs::read(file).unwrap();
    let mut table = slots.clone();
    table.resize(Trace::SLOTS_OFFSET, 0);
    table.extend(slots);
    let rows = traced_rows(&Trace::read(&table).unwrap().calls);
    rows.iter().for_each(assert_sound);
    (!rows.is_empty()).then_some(())
}

/// A command's output gives the same time, however it arrives.
fn transcript(file: &Path) -> Option<()> {
    let output = fs::read(file).unwrap();
    let [whole, cut] = [usize::MAX, 7].map(|size| {
        let mut transcript = Transcript::default();
        output.chunks(size).for_each(|piece| transcript.add(0, piece));
        (transcript.seconds().map(str::to_owned), transcript.tail())
    });
    assert_eq!(whole, cut);
    whole.0.map(drop)
}

fn encoding(file: &Path) -> Option<()> {
    let encoding: Encoding = serde_json::from_str(&text(file)).ok()?;
    let tiling = Tiling::new(&encoding, &[5, 6]).ok().filter(|it| it.packed_len() < 1 << 16)?;
    let plain = Vec::from_iter(1..=30);
    assert_eq!(tiling.unpack(&tiling.pack(&plain, 0).unwrap()).unwrap(), plain);
    Some(())
}

fn npy(file: &Path) -> Option<()> {
    let encoding =
        Encoding { inner_dims_pos: vec![0], inner_tiles: vec![2], ..Encoding::default() };
    let (array, mut bytes) = (Array::read(fs::File::open(file).unwrap()).ok()?, Vec::new());
    array.pack(&encoding, "1").ok()?.write(&mut bytes).ok()
}

fn recording(file: &Path) -> Option<()> {
    let recording = Rc::new(Recording::read(fs::File::open(file).unwrap()).ok()?);
    for &strategy in StrategyKind::VARIANTS {
        assert!((0.0..=1.0).contains(&replay(&recording, strategy, 0, 12).fraction_of_optimum));
    }
    Some(())
}

fn lock(file: &Path) -> Option<()> {
    let winners = Winners::from_lock(file).ok()?;
    export(&winners);
    Winners::default().write_lock(file, &[]).unwrap();
    Winners::from_lock(file).unwrap();
    Some(())
}

fn database(file: &Path) -> Option<()> {
    export(&Winners::from_database(file).ok()?);
    let database = Database::open(file).ok()?;
    database.runs().ok()?;
    for stored in database.keys().ok()? {
        database.trials(&stored.key).ok()?;
        database.claims(&stored.key).ok()?;
    }
    merge(&file.with_extension("db"), &[file]).ok().map(drop)
}

/// Whatever the winners say, the code is what the generator makes of a legal config.
fn export(winners: &Winners) {
    let items = ["32x32x32", "40x32x32"].map(|it| Item::new("", it.parse().unwrap()));
    let member = |platform| {
        let query = Query::new(platform);
        let answer = |item: &Item| {
            let answer = winners.answer(&item.problem, &query).unwrap();
            let own = generate(&item.problem, &answer.config, answer.isa).unwrap();
            assert_eq!(answer.kernel.code(), own.code());
            answer.named(item)
        };
        let answers = items.iter().map(answer).collect();
        Member::new(query.platform, answers)
    };
    let fleet = winners.fleet(Isa::Avx2.architecture()).into_iter().take(3);
    let members = Vec::from_iter(fleet.map(member));
    export_c(&members, "").unwrap();
    export_rust(&members, "").unwrap();
}
