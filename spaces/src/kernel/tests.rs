use std::path::Path;

use tilewright_kernels::validate;

use super::*;

fn target() -> Target {
    Target::typical(Isa::Avx2)
}

fn problems() -> [Problem; 5] {
    [
        Problem::new(1, 1, 1),
        Problem::new(19, 17, 17),
        Problem::new(1024, 1024, 1024),
        "?x3072x768 const_b".parse().unwrap(),
        "12x128x128x64 trans_b".parse().unwrap(),
    ]
}

fn preset(knobs: &str) -> Result<Preset, PresetError> {
    Preset::parse("mine.toml", &format!("version = 1\n[knobs]\n{knobs}"))
}

fn space_of(preset: &Preset, threads: u32) -> KernelSpace {
    KernelSpace::new(&Problem::new(512, 512, 512), &target(), preset, threads).unwrap()
}

fn values(space: &KernelSpace, name: &str) -> Vec<Value> {
    space.knobs().find(|(knob, _)| knob.name() == name).unwrap().1.to_vec()
}

#[test]
fn every_preset_starts_at_the_default_config_and_maps_points_both_ways() {
    let rng = &mut StdRng::seed_from_u64(3);
    for problem in problems() {
        for name in Preset::names() {
            let preset = Preset::load(Path::new(name)).unwrap();
            let space = KernelSpace::new(&problem, &target(), &preset, 1).unwrap();
            let default = default_config(&problem, &target()).without_variants();
            let default = canonical(&problem, &default, Isa::Avx2).unwrap();
            assert_eq!(space.config(space.start()).unwrap(), default, "{problem} in {name}");

            let mut points = space::neighbours(&space, space.start(), rng);
            points.extend((0..40).map(|_| space::sample(&space, rng).unwrap()));
            for point in points {
                let config = space.config(&point).unwrap();
                assert!(validate(&problem, &config, Isa::Avx2).is_ok(), "{problem}: {config}");
                assert_eq!(space.point(&config), Some(point), "{problem} in {name}: {config}");
            }
        }
    }
}

#[test]
fn a_file_narrows_or_replaces_and_settings_overrule_it() {
    let numbers = |numbers: &[u32]| numbers.iter().copied().map(Value::Number).collect::<Vec<_>>();
    let file = "block_k = [0, 100, 50]\nunroll_k = 3\ntile_m = { min = 2, max = 3 }\n\
                pack_c = { only = [] }\nblock_m = { near = 1 }";
    let settings = ["unroll_k=2", "UNROLL_K = 1, 2"].map(|text| text.parse().unwrap());
    let space = space_of(&preset(file).unwrap().with(&settings), 1);
    let start = space.spelling(space.start());
    assert_eq!(values(&space, "block_k"), numbers(&[50, 100, 0]));
    assert_eq!(values(&space, "unroll_k"), numbers(&[1, 2]));
    assert_eq!(values(&space, "tile_m"), numbers(&[2, 3, start.tile_m]));
    assert_eq!(values(&space, "pack_c"), [Value::Flag(start.pack_c)]);
    assert!((2..=3).contains(&values(&space, "block_m").len()));
    let mut blocked = start;
    blocked.block_k = 64;
    assert_eq!(space.point(&blocked), None);
}

#[test]
fn parts_need_threads_or_a_setting() {
    let count = |preset: &Preset, threads| values(&space_of(preset, threads), "parts_m").len();
    assert_eq!(count(&Preset::default(), 1), 1);
    assert!(count(&Preset::default(), 2) > 1);
    assert_eq!(count(&preset("parts_m = [1, 2]").unwrap(), 1), 2);
}

#[test]
fn the_cap_on_parts_is_for_their_product() {
    let most_parts = |space: &KernelSpace| {
        let rng = &mut StdRng::seed_from_u64(0);
        let configs = (0..300).map(|_| space.config(&space::sample(space, rng).unwrap()).unwrap());
        configs.map(|it| it.parts_batch * it.parts_m * it.parts_n).max().unwrap()
    };
    assert_eq!(most_parts(&space_of(&Preset::default(), 2)), 8);
    assert_eq!(most_parts(&space_of(&preset("parts_m = [8]\nparts_n = [8]").unwrap(), 2)), 64);
}

#[test]
fn mistakes_in_a_file_are_named_with_their_line() {
    for (knobs, cause) in [
        ("tilem = 4", "line 3: unknown knob \"tilem\"; did you mean tile_m?"),
        ("\npack_a = [\"all\"]", "line 4: unknown pack_a value"),
        ("tile_m = [-1]", "line 3: tile_m takes a whole number"),
        ("tile_m = []", "line 3: tile_m has no values"),
        ("tile_m = [[4]]", "line 3: tile_m takes a value or a flat list"),
        ("tile_m = { most = 4 }", "line 3: unknown field `most`"),
        ("tile_m = { min = 4, max = 2 }", "line 3: the min of tile_m is above"),
        ("pack_a = { max = 1 }", "line 3: min, max and near are for numbers"),
        ("tile_m = 1\nTILE_M = 2", "tile_m is named twice"),
        ("tile_m = [1,", "line 3: "),
        ("[nobs]", "line 3: unknown field `nobs`"),
    ] {
        let message = preset(knobs).unwrap_err().to_string();
        assert!(message.starts_with("mine.toml, line") && message.contains(cause), "{message}");
    }
    let message = |text| Preset::parse("mine.toml", text).unwrap_err().to_string();
    assert!(message("version = 2\nnew = 1").ends_with("of version 1, not 2"));
    assert!(message("[knobs]").contains("missing field `version`"));
}
