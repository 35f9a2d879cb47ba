//! The page, in a browser. `probe.js` reads it, and every page must pass its checks of the layout,
//! the links and the columns.

use serde_json::{Value as Json, json};
use tilewright_kernels::Knob;
use tilewright_results::{
    Machine,
    internal::{BucketTiming, Status, Winner},
};

use super::model::{LONG_NAME, Run, model};
use crate::support::{
    Outcome, Sandbox,
    records::{edit, other_machine},
};

/// What the probe found on a page.
struct Page(Json);

impl Page {
    fn of(sandbox: &Sandbox, arguments: &str) -> Self {
        sandbox.run(&format!("report {arguments} --html page.html"));
        let probe = concat!("<script>", include_str!("probe.js"), "</script></body>");
        sandbox.write("probed.html", sandbox.read("page.html").replace("</body>", probe));

        let mut browser = sandbox.tool("chromium", "--headless --enable-logging=stderr --dump-dom");
        // Chromium's sandbox does not start for root, as in a container.
        browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        browser.arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
        browser.args(["--disable-background-networking", "--window-size=1280,800"]);
        let log = Outcome::of(browser.arg(sandbox.path("probed.html")), 0).stderr;
        let console = Vec::from_iter(log.lines().filter(|line| line.contains(":CONSOLE")));
        assert_eq!(console.len(), 1, "the page logged more than the probe: {console:?}");
        let (_, found) = console[0].split_once("found ").expect(console[0]);
        let found: Json = serde_json::from_str(found.rsplit_once("\", source").unwrap().0).unwrap();
        for (kind, faults) in found["faults"].as_object().unwrap() {
            assert_eq!(faults, &json!([]), "{kind}");
        }
        Self(found)
    }

    fn conclusions(&self) -> &[Json] {
        self.0["conclusions"].as_array().unwrap()
    }

    #[track_caller]
    fn conclusion(&self, part: &str) -> &Json {
        let found = self.conclusions().iter().find(|it| text(&it["text"]).contains(part));
        found.unwrap_or_else(|| panic!("no conclusion has {part:?}: {:#}", self.0["conclusions"]))
    }

    /// The table whose heading starts so.
    #[track_caller]
    fn table(&self, start: &str) -> &Json {
        let mut tables = self.0["tables"].as_object().unwrap().iter();
        tables.find(|(heading, _)| heading.starts_with(start)).expect(start).1
    }

    /// These cells of a named row, joined by `|`.
    #[track_caller]
    fn cells(&self, table: &str, name: &str, titles: &[&str]) -> String {
        let rows = self.table(table)["rows"].as_array().unwrap();
        let row = rows.iter().find(|row| row["name"] == name).expect(name);
        Vec::from_iter(titles.iter().map(|&title| row[title].as_str().expect(title))).join("|")
    }
}

#[track_caller]
fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

#[test]
#[ignore = "needs Chromium, which scripts/test installs"]
fn it_sorts_plots_and_shows_names_as_text() {
    let sandbox = Sandbox::new();
    let names = ["<script>broken()</script>", "=SUM(A1)", r#"größe "1""#];
    let row = |(name, m): (&str, u32)| format!("\"{}\",{m},64,64,yes\n", name.replace('"', "\"\""));
    let rows: String = names.into_iter().zip([100, 9, 1000]).map(row).collect();
    sandbox.write("w.csv", format!("name,m,n,k,const_b\n{rows}"));
    sandbox.run("tune w.csv --trials 12");
    let Page(found) = Page::of(&sandbox, "w.csv");
    assert_eq!(found["ascending"], json!([names[1], names[0], names[2]]));
    assert_eq!(found["descending"], json!([names[2], names[0], names[1]]));
    let drawn = [".roofline .dot", ".curve", ".heat td[style]", ".knobs td", ".layout polyline"];
    assert_eq!((&found["drawn"], &found["unlinkedNames"]), (&json!(drawn), &json!(0)));

    // The config that the page shows is the winner's, and can be pasted.
    let answer = sandbox.run("query w.csv --json").json().remove(0);
    assert_eq!(found["problems"][names[0]]["config"], answer["config"]);
}

#[test]
#[ignore = "needs Chromium, which scripts/test installs"]
fn it_opens_with_its_conclusions_and_what_they_rest_on() {
    let page = Page::of(&model(), "--against old.db");
    assert!(page.conclusions().iter().all(|it| it["isAboveFold"] == true));
    let regression = &page.conclusions()[0];
    assert!(
        regression["isAlarm"] == true
            && text(&regression["text"]).starts_with("Against run 1 of old.db (")
    );
    for (part, evidence) in [
        ("1 slower, 1 faster, 22 within noise. Slower: q4 (+25.0%).", "Comparison"),
        ("Faster: solver (-20.0%).", "Comparison"),
        ("1.56 ms with default configs, 780 µs tuned (2.00x)", "Winners"),
        ("with the library (libblas.so), 80.0 µs tuned (4.00x)", "Winners"),
        ("The library beats the winner of gate (0.50x)", "Winners"),
        (
            "likely to help ffn (gained 100% in the second half of 4 trials), with 51% of",
            "Progress",
        ),
    ] {
        assert!(text(&page.conclusion(part)["evidence"]).starts_with(evidence), "{part}");
    }

    let first = |table| text(&page.table(table)["rows"][0]["name"]);
    assert_eq!(["Winners", "Comparison", "Progress"].map(first), ["ffn", "q4", "ffn"]);
    assert_eq!(page.cells("Winners", "solver", &["speed-up", "over library"]), "2.00x|4.00x");
    assert_eq!(page.cells("Winners", LONG_NAME, &["time", "of limit"]), "40.0 µs|50%");
    let comparison = page.table("Comparison");
    let slower = json!({"name": "q4", "verdict": "slower", "change": "+25.0%", "noise": "-5.8% to +6.2%",
                        "compared by": "speed-up", "ours": "2.000x", "theirs": "2.500x", "of time": "8%"});
    assert_eq!((&comparison["rows"][0], &comparison["standOut"]), (&slower, &json!(["q4"])));
}

#[test]
#[ignore = "needs Chromium, which scripts/test installs"]
fn each_arithmetic_has_a_roofline_with_named_dots() {
    let Page(found) = Page::of(&model(), "");
    let panels = found["rooflines"].as_object().unwrap();
    let expected = [
        ("f32", 100, 20, "ffn 10% of its compute limit, 10.0 of 100.0 GFLOP/s"),
        ("f64", 50, 1, "solver 50% of its compute limit, 25.0 of 50.0 GFLOP/s"),
        ("u8 x i8", 200, 1, "int8 50% of its compute limit, 100.0 of 200.0 GFLOP/s"),
        ("i8 (rounded f32) x u4", 400, 1, "q4_a8 40% of its compute limit, 160.0 of 400.0 GFLOP/s"),
    ];
    assert_eq!(panels.len(), expected.len());
    for (arithmetic, peak, dots, first) in expected {
        let panel = &panels[&format!("Multiplying {arithmetic}")];
        assert_eq!(panel["roofs"][0], format!("{arithmetic} peak, {peak} GFLOP/s"));
        assert!(text(&panel["roofs"][1]).ends_with(" GB/s"));
        assert_eq!(panel["legend"][0], first);
        assert_eq!(
            json!([panel["legend"].as_array().unwrap().len(), panel["reachable"], panel["hidden"]]),
            json!([dots, dots, 0])
        );
    }
}

#[test]
#[ignore = "needs Chromium, which scripts/test installs"]
fn only_the_winner_scores_100_and_its_config_is_whole() {
    let Page(found) = Page::of(&model(), "--problem ffn --problem q4 --problem stem");
    let problem = &found["problems"]["ffn"];
    assert_eq!(problem["tiles"], json!(["100*", "50?", "50?", "≈", "≈"]));
    let tile_m = &problem["config"]["tile_m"];
    let scores = format!("tile_m {tile_m}* 100% 103 ≈100% 104 ≈100% 101 50%? 102 50%?");
    assert_eq!(problem["knobs"], json!([scores]));
    assert!(text(&problem["captions"]).contains("Knobs are ranked by"));
    assert!(Knob::all().all(|knob| !problem["config"][knob.name()].is_null()));
    for (name, picture) in [("q4", "B (k x n, u4) in"), ("stem", "weights (channels x filters")] {
        assert!(text(&found["problems"][name]["captions"]).contains(picture), "{name}");
    }
}

#[test]
#[ignore = "needs Chromium, which scripts/test installs"]
fn several_machines_stand_side_by_side() {
    let (sandbox, problem) = (model(), "100x100x100 f64");
    let mut run = Run::new(&sandbox, "tilewright.db");
    let machines = Vec::from_iter((1..=12).map(|it| other_machine(&format!("Acme Server {it}"))));
    for (machine, micros) in machines.iter().zip(101..) {
        run.machine = machine.clone();
        run.claim("solver", problem, &Run::winner(problem, 50.0, micros.into()));
    }
    let (host, acme) = (Machine::host().name(), machines[0].name());
    let page = Page::of(&sandbox, "");
    assert_eq!(page.cells("Side by side", "solver", &[&host, &acme]), "80.0 µs|101 µs");
    assert_eq!(page.cells("Side by side", "ffn", &[&host, &acme]), "400 µs|");
    assert!(text(&page.conclusion("101 µs tuned")["evidence"]).contains(&acme));
    assert_eq!(page.0["sections"], 24 + 12);

    let page = Page::of(&sandbox, &format!("--machine {acme} --against-machine {host}"));
    assert!(
        text(&page.conclusion("Slower: solver")["text"]).contains(&format!("UTC) on {host} with "))
    );
    assert_eq!(
        page.cells("Comparison", "solver", &["compared by", "ours", "theirs"]),
        "time|101 µs|80.0 µs"
    );
}

#[test]
#[ignore = "needs Chromium, which scripts/test installs"]
fn weights_baselines_and_tuning_files_show() {
    let sandbox = model();
    let rows = "rare,100,100,100,f64,1\nhot,4,4,4,f32,32000\n<b>new,5,5,5,f32,1";
    sandbox.write("w.csv", format!("name,m,n,k,dtype,weight\n{rows}"));
    sandbox.write("times.csv", "name,library,us\nrare,MKL,120\n4x4x4,BLIS,0.02\n");
    let run = r#"run = ["echo", "seconds={{X}}"]"#;
    sandbox.write("own.toml", format!("version = 1\n[commands]\n{run}\n[knobs]\nX = [2, 1]\n"));
    sandbox.run("tune own.toml");
    let page = Page::of(&sandbox, "w.csv own.toml --baseline times.csv");
    let kernels = format!("Winners on {} with", Machine::host().name());
    assert_eq!(page.table(&kernels)["rows"][0]["name"], "hot");
    let titles = ["weight", "of time", "baseline", "over baseline"];
    assert_eq!(page.cells(&kernels, "hot", &titles), "32000|80%|BLIS|2.00x");
    assert!(text(&page.0["omissions"][0]).ends_with("have no results here: <b>new."));
    page.conclusion("760 µs with the baseline (BLIS, MKL), 400 µs tuned (1.90x)");

    let files = format!("Winners on {}, from tuning files", Machine::host().name());
    assert_eq!(page.cells(&files, "own", &["time", "speed-up"]), "1.00 s|2.00x");
    page.conclusion("unlikely to help: the searches are finished (1 all tried).");
    assert_eq!(page.0["problems"]["own"]["knobs"], json!(["X 1* 100% 2 50%?"]));
    let mut headings = page.0["tables"].as_object().unwrap().keys();
    assert!(headings.all(|heading| !heading.starts_with("Side by side")));
}

#[test]
#[ignore = "needs Chromium, which scripts/test installs"]
fn failures_stale_results_and_a_lost_winner_are_told() {
    let (sandbox, problem) = (model(), "100x100x100 f64");
    let (run, winner) = (Run::new(&sandbox, "tilewright.db"), Run::winner(problem, 50.0, 80.0));
    for status in [Status::Wrong, Status::TimedOut, Status::Crashed, Status::NotGenerated] {
        run.trial(problem, &winner, 7, Err(status));
    }
    let changes = "DELETE FROM winners WHERE peak_flops = 200e9;
                   UPDATE winners SET code_hash = 2 WHERE peak_flops = 400e9;
                   UPDATE trials SET detail = 'C[0] is <1>' WHERE status = 'wrong';
                   UPDATE trials SET stale = 1 WHERE ratio = 0.3";
    edit(&sandbox, "tilewright.db", changes);
    Run::new(&sandbox, "old.db").claim("gone", "9x9x9 f32", &Run::winner("9x9x9 f32", 50.0, 1.0));
    let page = Page::of(&sandbox, "--against old.db");
    assert_eq!(page.conclusion("There is no winner for int8.")["isAlarm"], true);
    page.conclusion("int8 (no winner)");
    page.conclusion("failed for solver (1 not generated, 1 wrong, 1 crashed, 1 timed out)");
    let section = text(&page.0["problems"]["solver"]["captions"]);
    assert!(section.contains("1 timed out. The last cause: C[0] is <1>"), "{section}");
    assert_eq!(page.0["omissions"], json!(["Only the other side of the comparison has gone."]));
    page.conclusion("stale for q4_a8.");
    assert_eq!(page.cells("Winners", "q4_a8", &["notes"]), "stale");
    assert_eq!(page.table("Winners")["standOut"], json!(["int8"]));
    assert_eq!(page.table("Comparison")["standOut"], json!(["int8", "q4"]));
    assert!(text(&page.0["problems"]["int8"]["heading"]).starts_with("int8 no winner"));
    assert_eq!(page.0["problems"]["ffn"]["tiles"], json!(["100*", "50?", "50?", "≈"]));
    // Words sort after figures, either way.
    assert_eq!([&page.0["ascending"][23], &page.0["descending"][23]], ["int8"; 2]);

    edit(&sandbox, "tilewright.db", "DELETE FROM winners");
    let page = Page::of(&sandbox, "");
    assert_eq!((&page.0["rooflines"], &page.0["sections"]), (&json!({}), &json!(24)));
    page.conclusion("and 19 more.");
}

#[test]
#[ignore = "needs Chromium, which scripts/test installs"]
fn a_large_report_keeps_what_matters_most_within_5_mb() {
    let sandbox = Sandbox::new();
    let [new, old] = ["tilewright.db", "old.db"].map(|database| Run::new(&sandbox, database));
    let buckets = vec![BucketTiming::new("m", 1, 2, 1e-6, 0.5, Some((0.4, 0.6)))];
    let winner = Winner { buckets, ..Run::winner("1..2x2x2 f32", 100.0, 1.0) };
    for index in 1..=1100 {
        let name = format!("{}{index}", "layer.".repeat(1000));
        let (problem, mut winner) = (format!("1..2x2x2 f32 lda={}", index + 2), winner.clone());
        winner.timing.seconds *= f64::from(index);
        new.claim(&name, &problem, &winner);
        new.trial(&problem, &winner, 7, Ok(1.0));
        // The one regression is in the problem that takes the least time.
        (winner.code_hash, winner.timing.ratio) = (1, if index == 1 { 0.25 } else { 0.5 });
        old.claim(&name, &problem, &winner);
    }
    let page = Page::of(&sandbox, "--against old.db");
    let markup = sandbox.read("page.html");
    assert!(markup.len() < 5_000_000, "{} bytes", markup.len());
    for (table, first) in [("Winners", "layer.1100"), ("Comparison", "layer.1")] {
        let (table, name) = (page.table(table), text(&page.table(table)["rows"][0]["name"]));
        assert!(table["count"] == 1000 && name.ends_with(first) && name.contains('…'), "{name}");
    }
    let sections = page.0["sections"].as_u64().unwrap();
    assert!(sections > 100 && page.0["unlinkedNames"] == 1000 - sections, "{sections}");
    assert!(
        markup.contains("The first 1000 of 1100 rows") && markup.contains("980 more, with less")
    );
    assert!(markup.contains(&format!("{sections} of 1100 fit here")));
}
