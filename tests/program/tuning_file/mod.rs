//! Tuning files, mostly with shell scripts that print made-up times.

mod answers;
mod examples;
mod faults;
mod interference;
mod mistakes;
#[cfg(feature = "report")]
mod reports;
mod runs;

use serde_json::Value as Json;

use crate::support::Sandbox;

/// The best config has `X` = 3 and `FAST`, and takes `n` ms. The default takes 6 times as long.
const BOWL: &str = r#"version = 1
name = "bowl"
sources = ["time.sh"]
constraints = ["X != 4", "X <= n"]

[commands]
build = ["cp", "time.sh", "{{dir}}"]
run = ["sh", "{{dir}}/time.sh", "{{n}}", "{{X}}", "{{FAST}}"]

[knobs]
X = [1, 2, 3, 4, 5]
FAST = [false, true]

[problems.small]
n = 3

[problems.large]
n = 10
weight = 2
"#;

const TIME: &str = r#"distance=$(($2 > 3 ? $2 - 3 : 3 - $2))
if $3; then factor=1; else factor=2; fi
echo "seconds=$(($1 * (1 + distance) * factor))e-3"
"#;

fn bowl() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("bowl.toml", BOWL);
    sandbox.write("time.sh", TIME);
    sandbox
}

fn tuned_bowl() -> Sandbox {
    let sandbox = bowl();
    sandbox.run("tune bowl.toml");
    sandbox
}

/// Writes `t.toml`, with one knob `X`. `run` is a script that gets it as `$1`.
fn scripted(values: &str, script: &str, more_commands: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("run.sh", script);
    let run = r#"run = ["sh", "run.sh", "{{X}}", "{{dir}}"]"#;
    let text = format!("version = 1\n[commands]\n{run}\n{more_commands}\n[knobs]\nX = {values}\n");
    sandbox.write("t.toml", text);
    sandbox
}

fn edit_file(sandbox: &Sandbox, file: &str, from: &str, to: &str) {
    let text = sandbox.read(file);
    assert!(text.contains(from), "{from}");
    sandbox.write(file, text.replace(from, to));
}

/// These fields of each answer.
fn fields(sandbox: &Sandbox, arguments: &str, names: &[&str]) -> Json {
    let answers = sandbox.run(&format!("query --json {arguments}")).json();
    answers.iter().map(|it| Json::from_iter(names.iter().map(|name| it[name].clone()))).collect()
}
