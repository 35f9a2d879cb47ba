//! Answers from made-up winners.

use tilewright_kernels::{
    Architecture, Config, Hoist, Isa, Problem, Target, default_config, generate,
};
use tilewright_spaces::workload::Item;

use super::*;
use crate::{Answer, Member, Platform, Query, Source, export_c};

fn machine(model: &str, l2: u64) -> Machine {
    let mut machine = Machine { model: model.into(), ..Machine::example() };
    machine.caches.l2 = l2;
    machine
}

/// A config that is as good as the default one, but can be told from it.
fn best(machine: usize, problem: Problem) -> Entry {
    let mut config = default_config(&problem, &Target::typical(Isa::Avx2));
    config.prefetch_c ^= true;
    let code_hash = generate(&problem, &config, Isa::Avx2).unwrap().hash();
    let conditions = Some(Conditions { isa: "avx2".into(), threads: 1, cache: "hot".into() });
    let (problem, config) = (problem.to_string(), config.to_compact_json());
    Entry { problem, machine, conditions, config, code_hash, seconds: 1e-6, library: None }
}

fn cube(size: u64) -> Problem {
    Problem::new(size, size, size)
}

/// The second machine has more winners.
fn two_machines() -> Winners {
    let machines = vec![machine("A", 256 << 10), machine("B", 2 << 20)];
    let entries = vec![best(0, cube(96)), best(1, cube(96)), best(1, cube(384))];
    Winners::new(Some("test.lock".into()), machines, entries)
}

fn ask(winners: &Winners, target: &str, host: &Machine, problem: &Problem) -> Answer {
    winners.answer(problem, &Query::new(winners.platform_on(target, host).unwrap())).unwrap()
}

#[test]
fn the_nearest_problem_of_the_same_kind_lends_its_config() {
    let winners = two_machines();
    let lender = |problem: Problem| {
        let answer = ask(&winners, "host", &winners.machines[1], &problem);
        assert_eq!(answer.source == Source::Nearest, answer.origin.is_some());
        assert_eq!(answer.seconds, None);
        answer.origin.map(|origin| (origin.problem, origin.machine))
    };
    let own = winners.machines[1].name();
    assert_eq!(lender(Problem::new(120, 96, 128)), Some((cube(96), own.clone())));
    assert_eq!(lender(Problem::new(288, 384, 400)), Some((cube(384), own)));

    for unlike in [
        cube(2048),
        Problem::new(1, 96, 96),
        "96x96x96 trans_b".parse().unwrap(),
        "96x96x96 const_b".parse().unwrap(),
        "96x96x96 f64".parse().unwrap(),
    ] {
        assert_eq!(lender(unlike), None);
    }
    assert_eq!(ask(&winners, "avx512", &winners.machines[1], &cube(96)).source, Source::Default);
}

#[test]
fn a_problem_that_states_a_default_has_the_same_winners() {
    let (winners, folder, mut dense) = (two_machines(), tempfile::tempdir().unwrap(), cube(96));
    dense.lda = Some(96);
    assert_eq!(ask(&winners, "host", &winners.machines[1], &dense).source, Source::Exact);
    assert!(winners.has(&dense));
    assert_eq!(winners.write_lock(&folder.path().join("lock"), &[dense]).unwrap(), 2);
}

#[test]
fn a_winner_that_enlarged_grouped_weights_lends_nothing() {
    let grouped = |n| format!("8x{n}x256 trans_b const_b b_dtype=u4 b_group=32").parse().unwrap();
    let host = machine("A", 256 << 10);
    let source = |hoist| {
        let mut entry = best(0, grouped(64));
        let mut config: Config = entry.config.parse().unwrap();
        config.hoist = hoist;
        entry.config = config.to_compact_json();
        let winners = Winners::new(Some("test.lock".into()), vec![host.clone()], vec![entry]);
        ask(&winners, "host", &host, &grouped(72)).source
    };
    let sources = [Hoist::Layout, Hoist::Widen, Hoist::All].map(source);
    assert_eq!(sources, [Source::Nearest, Source::Default, Source::Default]);
}

#[test]
fn a_borrowed_config_is_cut_for_the_threads_that_were_asked_about() {
    let winners = two_machines();
    let platform = winners.platform_on("host", &winners.machines[1]).unwrap();
    let answer = winners.answer(&cube(384), &Query { threads: 4, ..Query::new(platform) }).unwrap();
    assert_eq!(answer.source, Source::Nearest);
    assert_eq!(answer.config.parts_m * answer.config.parts_n, 4);
}

#[test]
fn a_lock_gives_the_same_code_on_any_host_but_is_exact_only_at_home() {
    let winners = two_machines();
    let old = Machine { features: Vec::new(), ..machine("Old", 1) };
    let hosts = [&winners.machines[1], &winners.machines[0], &machine("C", 64 << 10), &old];
    for problem in [cube(96), cube(300), cube(2048)] {
        let answers = hosts.map(|host| ask(&winners, "avx2", host, &problem));
        assert!(answers.iter().all(|answer| answer.kernel.code() == answers[0].kernel.code()));
        assert!(answers[1..].iter().all(|answer| answer.source != Source::Exact));
        assert_eq!(answers[0].source == Source::Exact, problem == cube(96));
    }
}

#[test]
fn a_host_that_a_lock_lacks_is_told_who_stands_in() {
    let winners = two_machines();
    let features = Isa::Avx512.features().iter().map(ToString::to_string).collect();
    let host = Machine { features, ..machine("C", 1 << 20) };
    let query = Query::new(winners.platform_on("host", &host).unwrap());
    assert_eq!(query.platform.target.isa, Isa::Avx2);
    let remarks = winners.shortcomings(&query, &[]);
    assert!(remarks[0].starts_with(&format!("{} stands in", winners.machines[1].name())));
}

#[test]
fn ties_do_not_depend_on_the_order_of_the_store() {
    let entries = vec![best(0, Problem::new(48, 96, 96)), best(0, Problem::new(192, 96, 96))];
    let mut winners = Winners::new(None, two_machines().machines, entries);
    let first = ask(&winners, "avx2", &Machine::example(), &cube(96)).origin.unwrap();
    winners.products.reverse();
    assert_eq!(ask(&winners, "avx2", &Machine::example(), &cube(96)).origin, Some(first));
}

#[test]
fn a_fleet_has_the_machines_of_its_architecture_or_else_its_instruction_sets() {
    let winners = two_machines();
    let names = |a| Vec::from_iter(winners.fleet(a).iter().map(ToString::to_string));
    let machines = [1, 0].map(|index| format!("{} (avx2)", winners.machines[index].name()));
    assert_eq!(names(Architecture::X86_64), machines);
    assert_eq!(names(Architecture::Aarch64), ["neon", "neon-dotprod"]);
}

#[test]
fn absurd_configs_and_caches_still_give_an_answer() {
    let mut winners = two_machines();
    let at = winners.entries.iter().position(|entry| entry.machine == 0).unwrap();
    let plain = winners.entries[at].config.clone();
    for (knob, l2) in tilewright_kernels::Knob::all().zip([0, 1, u64::MAX].into_iter().cycle()) {
        for value in [0, 1 << 20, u32::MAX] {
            let mut config: serde_json::Value = plain.parse().unwrap();
            config[knob.name()] = value.into();
            winners.entries[at].config = config.to_string();
            winners.machines[0].caches.l2 = l2;
            for problem in [cube(96), cube(200)] {
                let answer = ask(&winners, "host", &winners.machines[0], &problem);
                let own = generate(&problem, &answer.config, Isa::Avx2).unwrap();
                assert_eq!(answer.kernel.code(), own.code());
            }
        }
    }
}

#[test]
fn winners_stay_exact_when_a_release_adds_a_better_instruction_set() {
    let features = Isa::Avx512.features().iter().map(ToString::to_string).collect();
    let host = Machine { features, ..Machine::example() };
    let winners = Winners::new(None, vec![host.clone()], vec![best(0, cube(96))]);
    // As if AVX-512 were new.
    let platform = Platform { earlier_isas: vec![Isa::Avx2], ..Platform::best_of(&host).unwrap() };
    let answers = [96, 120, 2048].map(|size| {
        let answer = winners.answer(&cube(size), &Query::new(platform.clone())).unwrap();
        answer.named(&Item::new("", cube(size)))
    });
    assert_eq!(
        answers.each_ref().map(|it| (it.answer.source, it.answer.isa, it.answer.seconds)),
        [
            (Source::Exact, Isa::Avx2, Some(1e-6)),
            (Source::Nearest, Isa::Avx2, None),
            (Source::Default, Isa::Avx512, None)
        ]
    );
    export_c(&[Member::new(platform, answers.into())], "").unwrap();
    assert_eq!(ask(&winners, "avx512", &host, &cube(96)).source, Source::Default);
}

#[test]
fn a_host_that_is_limited_to_an_instruction_set_gets_a_stand_in_for_that_one() {
    let features = Vec::from_iter(Isa::Avx512.features().iter().map(ToString::to_string));
    let [tuned, host] =
        ["A", "B"].map(|it| Machine { features: features.clone(), ..machine(it, 1 << 20) });
    let conditions = Some(Conditions { isa: "avx512".into(), threads: 1, cache: "hot".into() });
    let entries = vec![best(0, cube(96)), Entry { conditions, ..best(0, cube(96)) }];
    let winners = Winners::new(Some("test.lock".into()), vec![tuned.clone()], entries);
    let resolved = ["host", "host:avx2"].map(|name| winners.platform_on(name, &host).unwrap());
    let expected = [Isa::Avx512, Isa::Avx2].map(|isa| (Some(tuned.clone()), isa));
    assert_eq!(resolved.map(|it| (it.stand_in, it.target.isa)), expected);
}

#[test]
fn a_fleet_takes_the_avx2_winners_of_a_cpu_with_avx_vnni() {
    let features = Isa::AvxVnni.features().iter().map(ToString::to_string).collect();
    let host = Machine { features, ..Machine::example() };
    let winners = Winners::new(None, vec![host.clone()], vec![best(0, cube(96))]);
    let item = Item::new("", cube(96));
    let members = ["host", "avx512"].map(|name| {
        let answer = ask(&winners, name, &host, &item.problem).named(&item);
        Member::new(winners.platform_on(name, &host).unwrap(), vec![answer])
    });
    assert_eq!(members[0].answers[0].answer.isa, Isa::Avx2);
    assert!(export_c(&members, "").is_ok());
}
