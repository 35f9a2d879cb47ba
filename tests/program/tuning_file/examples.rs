//! The two examples, from tuning to the file that a build takes.

use serde_json::json;
use tilewright_results::internal::Status;

use super::{edit_file, fields};
use crate::support::{Outcome, Sandbox, records::trials, root};

fn copy_of(example: &str) -> Sandbox {
    let (sandbox, folder) = (Sandbox::new(), root().join("tuner/examples").join(example));
    Outcome::of(sandbox.tool("cp", "--recursive").arg(folder.join(".")).arg("."), 0);
    sandbox
}

#[test]
fn the_c_example_ends_in_a_header_that_builds_a_right_kernel() {
    let sandbox = copy_of("sgemm");
    sandbox.run("tune sgemm.toml --trials 3");
    assert!(trials(&sandbox).iter().all(|trial| trial.status == Status::Ok));
    sandbox.run("export sgemm.toml --exact --template tuned.h.j2 --out .");
    let tile = &fields(&sandbox, "sgemm.toml", &["config"])[1][0]["TILE_M"];
    let header = sandbox.read("tuned.h");
    let large = header.split_once("N == 768").unwrap().1;
    assert!(large.contains(&format!("#define TILE_M {tile}\n")), "{header}");

    let compile = |n, status| {
        let flags = format!("-O2 -Wall -Wextra -Werror -DN={n} -include tuned.h sgemm.c -o bench");
        Outcome::of(&mut sandbox.tool("cc", &flags), status)
    };
    compile(768, 0);
    assert!(sandbox.printed_by("bench").contains("seconds="));
    assert!(compile(100, 1).stderr.contains("was not tuned"));
}

#[test]
fn the_c_example_catches_a_wrong_kernel() {
    let sandbox = copy_of("sgemm");
    edit_file(&sandbox, "sgemm.c", "k < k_end", "k < k_end - 1");
    let log = Outcome::of(&mut sandbox.command("tune sgemm.toml --trials 1"), 1).stderr;
    assert!(log.contains("small: wrong") && log.contains("expected"), "{log}");
}

#[test]
#[ignore = "needs IREE, NumPy and MiniJinja for Python"]
fn the_iree_example_ends_in_a_spec_that_applies() {
    let (sandbox, files) = (copy_of("iree"), "matmul.toml matvec.toml conv.toml");
    sandbox.run(&format!("tune {files} --trials 1 --set codegen=tuned"));
    let configs = fields(&sandbox, &format!("{files} --exact"), &["config"]);
    assert_eq!(json!([0, 1, 2].map(|at| &configs[at][0]["codegen"])), json!(["tuned"; 3].to_vec()));
    sandbox.run(&format!("export {files} --template spec.mlir.j2 --out out"));
    let race = |files: &str, status| {
        let arguments = format!("-B race.py out/spec.mlir {files} --rounds 1");
        Outcome::of(&mut sandbox.tool("python3", &arguments), status)
    };
    assert_eq!(race(files, 0).stdout.matches("applied").count(), 3);

    edit_file(&sandbox, "out/spec.mlir", "%n, [1536]", "%n, [1537]");
    assert!(race("matvec.toml", 1).stderr.contains("did not apply"));
}
