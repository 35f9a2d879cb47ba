//! Mistakes in a tuning file are refused before the run, with their line.

use super::{BOWL, bowl, edit_file};

#[test]
fn each_mistake_is_named_with_its_line() {
    let sandbox = bowl();
    let knobs = "[knobs]\nX = [1, 2, 3, 4, 5]\nFAST = [false, true]";
    for (from, to, cause) in [
        (
            "{{FAST}}",
            "{{FATS}}",
            "8: for the problem small: unknown placeholder \"FATS\"; did you mean FAST?",
        ),
        ("{{FAST}}", "{{FAST}", "8: \"{{FAST}\": unexpected `}`"),
        ("{{FAST}}", "{{FAST | lwer}}", "8: \"{{FAST | lwer}}\": unknown filter"),
        ("n = 10", "m = 10", "8: for the problem large: unknown placeholder \"n\""),
        ("X != 4", "x != 4", "4: for the problem small: unknown name \"x\"; did you mean X?"),
        ("X != 4", "dir != 4", "4: for the problem small: unknown name \"dir\""),
        ("X != 4", "X != 4 && FAST", "the operators are `and`, `or` and `not`"),
        ("X != 4", "X == 1 or X is not evn", "4: \"X == 1 or X is not evn\": unknown test"),
        ("X != 4", "X == 1 or X|abss", "4: \"X == 1 or X|abss\": unknown filter"),
        ("X != 4", "X == 1 or X.upper()", "4: \"X == 1 or X.upper()\": unknown method"),
        ("{{X}}", "{{X if X < 3 else X|foo}}", "8: \"{{X if X < 3 else X|foo}}\": unknown filter"),
        ("{{X}}", "{{X or '}}'|foo}}", "8: \"{{X or '}}'|foo}}\": unknown filter"),
        ("weight = 2", "wieght = 2", "19: unknown key \"wieght\"; did you mean weight?"),
        ("weight = 2", "timeout = 2", "19: timeout belongs under [commands]"),
        (
            "X != 4\", ",
            "X > 3\",\n",
            "5: the space of small is empty: no config was found that keeps \"X <= n\" together",
        ),
        ("X != 4", "n % (X - X) == 0", "4: the space of small is empty"),
        ("[1, 2, 3, 4, 5]", "[]", "11: X has no values, so the space is empty"),
        (
            "[1, 2, 3, 4, 5]",
            "[0.5]",
            "11: X takes integers, booleans or text, so write 0.5 as \"0.5\"",
        ),
        (knobs, "[knobs]", "10: there are no [knobs], so the space is empty"),
        ("sources", "source", "3: unknown key `source`"),
        ("build =", "biuld =", "7: unknown key `biuld`"),
        ("[problems.small]", "[problem.small]", "14: unknown key `problem`"),
        ("run =", "timeout = \"soon\"\nrun =", "8: expected a timeout above zero"),
        (
            "[\"cp\", \"time.sh\", \"{{dir}}\"]",
            "\"cp time.sh\"",
            "7: invalid type: string \"cp time.sh\", expected a list",
        ),
        ("[\"cp\", \"time.sh\", \"{{dir}}\"]", "[]", "7: build needs at least a program"),
        ("[\"cp\"", "[\"cp-{{X}}\"", "7: there is no program \"cp-1\" on the PATH"),
        ("[\"cp\"", "[\"{{dir}}/cp\"", "7: there is no program \"{{dir}}/cp\"; nothing builds it"),
        (
            "[\"cp\", \"time.sh\", \"{{dir}}\"]",
            "[\"cp time.sh {{dir}}\"]",
            "7: there is no program \"cp time.sh {{dir}}\"; each word is a list item of its own",
        ),
        (
            "[\"sh\"",
            "[\"time.sh\"",
            "8: there is no program \"time.sh\" on the PATH; did you mean ./time.sh?",
        ),
        ("[\"sh\"", "[\"./time.sh\"", "8: the program \"./time.sh\" is not executable"),
        ("[\"time.sh\"]", "[\"tiem.sh\"]", "3: the source \"tiem.sh\" cannot be read"),
        ("[\"time.sh\"]", "[\"/dev/zero\"]", "3: the source \"/dev/zero\" cannot be read"),
        (
            "[problems.small]",
            "[default]\nX = 9\n[problems.small]",
            "15: the default 9 is none of the values of X",
        ),
        (
            "[problems.small]",
            "[default]\nFAT = true\n[problems.small]",
            "15: unknown knob \"FAT\"; did you mean FAST?",
        ),
        ("FAST = [", "constraints = [\"X > 1\"]\nFAST = [", "12: constraints belongs at the top"),
        ("FAST = [", "tile-m = 1\nFAST = [", "12: \"tile-m\" cannot be a placeholder"),
        ("FAST = [", "dir = 1\nFAST = [", "12: the name dir is taken"),
        ("weight = 2", "weight = 0", "19: a weight is a number above 0"),
        ("weight = 2", "X = 2", "19: X is both a knob and a parameter"),
        (
            "[problems.small]",
            "[problems.v1.5]",
            "14: 5 cannot be a table; a problem's name with a dot",
        ),
        ("version = 1", "version = 2", "1: this release reads version 1, not 2"),
        ("version = 1", "", "missing key `version`"),
    ] {
        assert!(BOWL.contains(from), "{from}");
        sandbox.write("bowl.toml", BOWL.replacen(from, to, 1));
        let at_line = cause.starts_with(|c: char| c.is_ascii_digit());
        let cause = if at_line { format!("bowl.toml, line {cause}") } else { cause.to_owned() };
        sandbox.refuses("tune bowl.toml", &cause);
    }
}

#[test]
fn files_that_do_not_fit_the_command_are_refused() {
    let sandbox = bowl();
    sandbox.write("space.toml", "version = 1\n[knobs]\ntile_m = { max = 4 }\n");
    sandbox.write("twin.toml", BOWL);
    sandbox.refuses("tune space.toml", "needs a [commands] table; a space file goes to --space");
    sandbox.refuses("tune absent.toml", "absent.toml: No such file");
    sandbox.refuses("tune bowl.toml twin.toml", "bowl.toml and twin.toml are both named bowl");
    sandbox.refuses("explain bowl.toml", "takes no tuning file");
    sandbox.refuses("export bowl.toml --out out", "needs --template");
}

#[test]
fn a_long_chain_of_operators_overflows_no_stack() {
    let sandbox = bowl();
    for length in [4090, 100_000] {
        let chain = format!("X{}", "+X".repeat(length));
        sandbox.write("t.j2", format!("{{% set X = 1 %}}{{{{{chain}}}}}"));
        for (from, to) in
            [("X != 4", chain.clone()), ("{{X}}", format!("{{{{{chain}}}}}")), ("", "".into())]
        {
            sandbox.write("bowl.toml", BOWL.replacen(from, &to, 1));
            let status = sandbox.command("export bowl.toml --template t.j2 --out out").output();
            assert!(matches!(status.unwrap().status.code(), Some(0 | 2)), "{length} in {from:?}");
        }
    }
}

#[test]
fn a_knob_that_cannot_change_the_time_gets_a_warning() {
    let sandbox = bowl();
    edit_file(&sandbox, "bowl.toml", "{{FAST}}", "true");
    let log = sandbox.run("space bowl.toml").stderr;
    assert!(log.contains("line 12: no command has {{FAST}}, so it changes nothing"), "{log}");
    edit_file(&sandbox, "bowl.toml", "\"{{dir}}\"]", "\"{{FAST}}\"]");
    edit_file(&sandbox, "bowl.toml", "{{dir}}/", "");
    assert!(sandbox.run("space bowl.toml").stderr.contains("must be built into its own folder"));
}

#[test]
fn an_unused_parameter_and_a_comparison_of_text_with_a_number_get_warnings() {
    let sandbox = bowl();
    edit_file(&sandbox, "bowl.toml", "X != 4", r"max(X, 2) != 4 and 'a|b' != 'it\\'s is od | x'");
    assert_eq!(sandbox.run("space bowl.toml").stderr, "");
    edit_file(&sandbox, "bowl.toml", "weight = 2", "height = 2");
    edit_file(&sandbox, "bowl.toml", "[1, 2, 3, 4, 5]", r#"[1, "2.5"]"#);
    let log = sandbox.run("space bowl.toml").stderr;
    assert!(log.contains("no command or constraint uses the parameter height"), "{log}");
    assert!(log.contains("line 4: the values of X are text"), "{log}");
}
