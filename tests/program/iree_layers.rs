//! Convolutions, vector products and epilogues in stock IREE, against NumPy's numbers.

use serde_json::{Value as Json, json};

use crate::{
    iree::compile,
    support::{Outcome, Sandbox},
};

/// One of the models of `iree_layers.py`, as `model.mlir`, and as `input.mlir` for Tilewright.
struct Model {
    sandbox: Sandbox,
    name: &'static str,
}

impl Model {
    fn new(name: &'static str) -> Self {
        let model = Self { sandbox: Sandbox::new(), name };
        model.sandbox.write("iree_function.py", include_str!("iree_function.py"));
        model.sandbox.write("iree_layers.py", include_str!("iree_layers.py"));
        model.script("write", "model.mlir");
        compile(&model.sandbox, "--compile-to=input -o input.mlir");
        model
    }

    fn script(&self, command: &str, file: &str) -> String {
        let arguments = format!("iree_layers.py {command} {} {file}", self.name);
        Outcome::of(&mut self.sandbox.tool("python3", &arguments), 0).stdout
    }

    /// Exports with these options, and checks each function's dispatches and numbers. Gives the
    /// export's answers.
    fn verify(&self, options: &str) -> Vec<Json> {
        let export = format!("export input.mlir --format iree --out out --json {options}");
        let answers = self.sandbox.run(&export).json();
        compile(&self.sandbox, "@out/iree-flags.txt --dump-compilation-phases-to=. -o model.vmfb");
        let flow = self.sandbox.read("model.6.flow.mlir");
        assert!(!flow.contains("util.initializer"), "weights are packed as the module loads");
        let functions = Vec::from_iter(flow.split("util.func public @").skip(1));
        functions.iter().for_each(|text| assert_replaced(text));
        let agreement = self.script("check", "model.vmfb");
        assert_eq!(agreement, format!("{} functions agree\n", functions.len()));
        answers
    }
}

/// A function calls our kernels, and none of IREE's unless its name says so.
fn assert_replaced(function: &str) {
    let name = function.split('(').next().unwrap();
    let [all, ours] =
        ["flow.dispatch @", "flow.dispatch @tilewright::"].map(|it| function.matches(it).count());
    assert!(ours > 0, "{name} is left to IREE");
    assert_eq!(all > ours, name.starts_with("partly"), "{name}: {ours} of {all} are ours");
}

#[test]
#[ignore = "needs IREE, which scripts/test installs"]
fn every_named_convolution_is_replaced_with_its_pad() {
    let model = Model::new("forms");
    model.verify("");
    let answers = model.verify("--threads 2 --config {\"parts_m\":2}");
    // The 1-D convolutions have too few pixels to be split.
    let split = answers.iter().filter(|it| it["config"]["parts_m"] == 2);
    assert_eq!(split.count(), answers.len() - 4);
}

#[test]
#[ignore = "needs IREE, which scripts/test installs"]
fn iree_transforms_weights_for_winograd_and_packs_them_for_direct_kernels() {
    let model = Model::new("windows_of_three");
    for config in [
        json!({"winograd": true}),
        json!({"winograd": true, "parts_m": 2, "parts_n": 2}),
        json!({"winograd": false, "parts_n": 2}),
    ] {
        let answers = model.verify(&format!("--threads 4 --config {config}"));
        assert!(answers.iter().all(|it| it["config"]["winograd"] == config["winograd"]));
    }
}

#[test]
#[ignore = "needs IREE, which scripts/test installs"]
fn a_model_may_rule_winograd_out() {
    let model = Model::new("windows_of_three");
    for answer in model.verify("--no-winograd") {
        assert_eq!(
            [&answer["problem"]["conv"], &answer["config"]].map(|it| &it["winograd"]),
            [false; 2]
        );
    }
    let verdicts = model.sandbox.run("iree-check model.mlir --export out --json").json();
    assert!(verdicts.iter().all(|it| it["replaced"] == it["matmuls"] && it["symbol"].is_string()));
}

#[test]
#[ignore = "needs IREE, which scripts/test installs"]
fn a_convolution_takes_in_every_epilogue_and_nothing_that_only_resembles_one() {
    Model::new("convolutions").verify("");
}

#[test]
#[ignore = "needs IREE, which scripts/test installs"]
fn products_of_matrices_and_vectors_take_in_their_epilogues() {
    Model::new("products").verify("");
}

#[test]
#[ignore = "needs IREE, which scripts/test installs"]
fn the_check_lists_the_kernels_of_each_convolution() {
    let Model { sandbox, .. } = &Model::new("windows_of_three");
    let check = "iree-check model.mlir --export out";
    let shape = "conv,2,19,7,9,19,3,2x0x0x2";
    let header = "name,op,batch,channels,height,width,filters,kernel,pad,epilogue";
    sandbox.write("w.csv", format!("{header}\nblock,{shape},bias+add+relu\n"));
    sandbox.run("export w.csv --format iree --out out");
    assert_eq!(sandbox.run(check).line("replaced"), "replaced 2 of 3 operations");
    let verdicts = sandbox.run(&format!("{check} --json")).json();
    assert_eq!(verdicts[0]["reason"], "the export has no kernel for it");
    let kernel =
        json!({"symbol": "block", "source": "default", "epilogue": "bias+add+relu", "calls": 2});
    assert_eq!(verdicts[1]["kernels"], json!([kernel]));

    sandbox.write("w.csv", format!("{header}\nblock,{shape},bias+gelu\n"));
    sandbox.run("export w.csv --format iree --out out");
    let idle = Outcome::of(&mut sandbox.command(check), 1);
    assert!(idle.stdout.contains("left to IREE: no kernel has its epilogue"), "{}", idle.stdout);
    assert_eq!(idle.stderr, "error: no matmul or convolution was replaced\n");
}
