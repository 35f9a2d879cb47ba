"""Runs an earlier release and this one side by side, in an empty folder.

compare.py OLD_PROGRAM NEW_PROGRAM
"""

import csv
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

OLD, NEW = sys.argv[1:]

WORKLOAD = """name,batch,m,n,k,trans_b,const_b,dtype,b_dtype,b_scale,accumulate,epilogue,ldc
plain,1,24,24,24,0,0,f32,f32,none,0,none,
doubles,3,5,17,9,1,0,f64,f64,none,1,none,40
layer,1,1..20,48,32,0,1,f32,bf16,none,0,bias+gelu,
scaled,1,2,64,1..70,1,1,f32,i8,const,0,add+clamp(0:6),
bytes,1,9,32,40,0,1,u8,i8,none,0,bias+requant,
"""

# The manual names the first release's dot products as its only winners that go stale.
TUNING = "--set vectorize=m,n --trials 40 --seed 1"


def run(program, command, status=0):
    done = subprocess.run([program, *command.split()], capture_output=True, text=True, check=False)
    assert done.returncode == status, f"{program} {command}: {done.returncode}\n{done.stderr}"
    return done.stderr if status else done.stdout


def json_lines(program, command):
    return [json.loads(line) for line in run(program, f"{command} --json").splitlines()]


def assert_kept(old, new, place):
    """Every field of `old` is in `new`, with its value."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{place} has lost {key}"
            assert_kept(value, new[key], f"{place}.{key}")
    elif isinstance(old, list):
        assert len(old) == len(new), f"{place}: {old} has become {new}"
        for index, pair in enumerate(zip(old, new)):
            assert_kept(*pair, f"{place}[{index}]")
    else:
        assert old == new, f"{place}: {old} has become {new}"


def assert_same_json(command, old_command=None):
    old = json_lines(OLD, old_command or command)
    assert old, f"{command} printed nothing"
    assert_kept(old, json_lines(NEW, command), command)


def stored_rows(database, columns=None):
    """The columns of each table, and their rows."""
    with closing(sqlite3.connect(database)) as connection:
        tables = [row[0] for row in connection.execute("SELECT name FROM pragma_table_list")]
        columns = columns or {
            table: ",".join(row[1] for row in connection.execute(f"PRAGMA table_info({table})"))
            for table in tables
            if not table.startswith("sqlite_")
        }
        select = (f"SELECT {names} FROM {table}" for table, names in columns.items())
        return columns, [set(connection.execute(query)) for query in select]


def format_version(name):
    if name.endswith(".lock"):
        return json.loads(Path(name).read_text().splitlines()[0])["tilewright_lock"]
    with closing(sqlite3.connect(name)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def commands_keep_their_options():
    def options(program, command):
        return set(
            re.findall(r"^ +(?:-\w, )?(--[\w-]+)", run(program, f"{command} --help"), re.MULTILINE)
        )

    listed = run(OLD, "--help").split("Commands:")[1].split("\n\n")[0]
    for command in set(re.findall(r"^  ([\w-]+)", listed, re.MULTILINE)) - {"help"}:
        assert {"--help"} <= options(OLD, command) <= options(NEW, command), command


def old_files_give_the_same_answers():
    before = Path("tilewright.db").read_bytes()
    for command in ["query w.csv --exact", "query w.csv --exact --lock old.lock"]:
        assert_same_json(command)
    for subject in ["machines", "runs", "problems"]:
        assert_same_json(f"list {subject}")
    assert run(OLD, "workload w.csv bert-base") == run(NEW, "workload w.csv bert-base")
    assert Path("tilewright.db").read_bytes() == before, "reading changed the database"


def old_spaces_and_configs_stay_legal():
    for preset in ["quick", "default", "wide"]:
        Path("space.toml").write_text(run(OLD, f"space --print {preset}"))
        for sample in json_lines(OLD, "space 19x33x70 --space space.toml --sample 10 --seed 1"):
            config = json.dumps(sample, separators=(",", ":"))
            [answer] = json_lines(NEW, f"export 19x33x70 --out given --config {config}")
            assert_kept(sample, answer["config"], config)
        [old], [new] = (json_lines(it, "space 19x33x70 --space space.toml") for it in (OLD, NEW))
        assert old.keys() <= new.keys() and old["knobs"].keys() <= new["knobs"].keys()


def exports_keep_their_declarations():
    def declarations(program):
        run(program, "export w.csv --out out")
        Path("header.c").write_text('#include "out/kernels.h"')
        subprocess.run(["cc", "-fsyntax-only", "-aux-info", "found", "header.c"], check=True)
        lines = Path("found").read_text().splitlines()
        found = {line.split("*/")[1] for line in lines if "out/kernels.h" in line}
        return found, json.loads(Path("out/kernels.json").read_text())

    (old, old_answers), (new, new_answers) = declarations(OLD), declarations(NEW)
    assert len(old) > 20 and old <= new, old - new
    assert_kept(old_answers, new_answers, "kernels.json")


def reports_keep_their_columns():
    def rows(program):
        run(program, "report w.csv --csv trials.csv")
        with open("trials.csv") as file:
            return list(csv.DictReader(file))

    old, new = rows(OLD), rows(NEW)
    assert len(old) == len(new) and old[0].keys() <= new[0].keys()
    for column in ["name", "status", "code_hash", "tile_m"]:
        assert [row[column] for row in old] == [row[column] for row in new], column


def a_migration_keeps_every_row():
    shutil.copy("tilewright.db", "migrated.db")
    run(NEW, "tune 8x8x8 --trials 2 --db migrated.db")
    columns, old = stored_rows("tilewright.db")
    _, new = stored_rows("migrated.db", columns)
    assert all(before <= after for before, after in zip(old, new))
    assert_same_json("query w.csv --db migrated.db", "query w.csv")
    run(NEW, "merge tilewright.db --db merged.db")
    assert_same_json("query w.csv --db merged.db", "query w.csv")


def the_old_program_refuses_newer_formats():
    Path("own.toml").write_text(
        'version = 1\n[commands]\nrun = ["echo", "seconds={{X}}"]\n[knobs]\nX = [1]'
    )
    run(NEW, "tune own.toml --db migrated.db")
    run(NEW, "lock own.toml w.csv --db migrated.db --out own.lock")
    for new, old, commands in [
        (
            "migrated.db",
            "tilewright.db",
            ["query w.csv --db", "tune 4x4x4 --trials 1 --db", "merge --db other.db"],
        ),
        ("own.lock", "old.lock", ["query w.csv --lock", "lock w.csv --out"]),
    ]:
        before, is_newer = Path(new).read_bytes(), format_version(new) > format_version(old)
        for command in commands:
            printed = run(OLD, f"{command} {new}", status=2 if is_newer else 0)
            if is_newer:
                assert f"reads {format_version(old)}" in printed, printed
                assert Path(new).read_bytes() == before, f"{command} changed {new}"


Path("w.csv").write_text(WORKLOAD)
run(OLD, f"tune w.csv {TUNING}")
run(OLD, "lock w.csv --out old.lock")
for check in [
    commands_keep_their_options,
    old_files_give_the_same_answers,
    old_spaces_and_configs_stay_legal,
    exports_keep_their_declarations,
    reports_keep_their_columns,
    a_migration_keeps_every_row,
    the_old_program_refuses_newer_formats,
]:
    print(check.__name__.replace("_", " "), flush=True)
    check()
