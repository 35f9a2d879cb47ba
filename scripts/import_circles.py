#!/usr/bin/env python3
"""Finds sibling modules that import each other, at every level of each crate.

    scripts/import_circles.py [CRATE_FOLDER...]

The default is the workspace's four crates. A module depends on a sibling if it, or a module inside
it, names an item that is defined in or inside that sibling. Re-exports are followed, so
`crate::Problem` counts as `crate::problem`. Test code does not count, and neither does a call of a
method whose `impl` stands in another module, since no path names that.

The exit status is 1 if there is a circle.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ItemPath = tuple[str, ...]
# For each module, the siblings that it imports, each with an example.
Graph = dict[ItemPath, dict[ItemPath, str]]

CRATES = ["kernels", "spaces", "results", "tuner"]

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | \bb?r(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])'""",
    re.DOTALL | re.VERBOSE,
)
TEST_MODULE = re.compile(
    r"#\[cfg\(test\)\]\s*(?:pub\S* )?mod \w+(?:;| \{.*?^\})", re.DOTALL | re.MULTILINE
)
INLINE_MODULE = re.compile(r"^(?:pub\S* )?mod (\w+) \{(.*?)^\}", re.DOTALL | re.MULTILINE)
FILE_MODULE = re.compile(r"\bmod (\w+);")
USE = re.compile(r"\buse ([^;]+);")
PATH = re.compile(r"(?<!::)\b\w+(?:::\w+)+")


@dataclass
class Module:
    path: ItemPath
    children: dict[str, "Module"] = field(default_factory=dict)
    # What each name that a `use` brings in stands for.
    imports: dict[str, ItemPath] = field(default_factory=dict)
    # Every path in its text, as written.
    mentions: list[ItemPath] = field(default_factory=list)

    def walk(self) -> Iterator["Module"]:
        yield self
        for child in self.children.values():
            yield from child.walk()


def flatten(tree: str) -> Iterator[tuple[str, ItemPath]]:
    """The names that a `use` tree binds, each with its path."""
    prefixes: list[ItemPath] = [()]
    for text, delimiter in re.findall(r"([^{},]*)([{},]|$)", tree):
        written, _, alias = text.strip().partition(" as ")
        path = prefixes[-1] + tuple(filter(None, written.split("::")))
        if delimiter == "{":
            prefixes.append(path)
        elif written:
            path = path[:-1] if path[-1] == "self" else path
            yield alias or path[-1], path
        if delimiter == "}":
            prefixes.pop()


def code_of(file: Path) -> str:
    return TEST_MODULE.sub("", COMMENT_OR_LITERAL.sub("", file.read_text(encoding="utf-8")))


def parse(path: ItemPath, code: str, folder: Path) -> Module:
    """`folder` holds the files of the module's children."""
    module = Module(path)
    for name, body in INLINE_MODULE.findall(code):
        module.children[name] = parse((*path, name), body, folder / name)
    code = INLINE_MODULE.sub("", code)
    for name in FILE_MODULE.findall(code):
        file = folder / f"{name}.rs"
        file = file if file.exists() else folder / name / "mod.rs"
        module.children[name] = parse((*path, name), code_of(file), folder / name)
    for tree in USE.findall(code):
        for name, target in flatten(tree):
            module.imports[name] = target
            module.mentions.append(target)
    module.mentions += [tuple(found.split("::")) for found in PATH.findall(USE.sub("", code))]
    return module


def definer(modules: dict[ItemPath, Module], module: Module, path: ItemPath) -> Module:
    """The module that defines what `path` means in `module`; that module for a foreign item."""
    for name in path:
        if name == "crate":
            module = modules[()]
        elif name == "super":
            module = modules[module.path[:-1]]
        elif name in module.children:
            module = module.children[name]
        elif name in module.imports and module.imports[name][0] != name:
            target = module.imports[name]
            module = definer(modules, module, target)
            if module.path[-1:] != target[-1:]:
                break  # An item, so the rest of the path is its own.
        elif name != "self":
            break
    return module


def sibling_imports(root: Module) -> Graph:
    modules = {module.path: module for module in root.walk()}
    graph: Graph = defaultdict(dict)
    for module in modules.values():
        for mention in module.mentions:
            own, other = module.path, definer(modules, module, mention).path
            # The two paths part at a pair of siblings, unless one module holds the other.
            fork = next((at + 1 for at, (a, b) in enumerate(zip(own, other)) if a != b), None)
            if fork:
                example = f"{'::'.join(own)} uses {mention[-1]} of {'::'.join(other)}"
                graph[own[:fork]].setdefault(other[:fork], example)
    return dict(graph)


def reachable(graph: Graph, start: ItemPath) -> set[ItemPath]:
    found: set[ItemPath] = set()
    pending = [start]
    while pending:
        new = graph.get(pending.pop(), {}).keys() - found
        found |= new
        pending += new
    return found


def circles(graph: Graph) -> list[list[ItemPath]]:
    """The strongly connected components that have several modules."""
    reach = {module: reachable(graph, module) for module in graph}
    components = {frozenset(b for b in reach[a] if a in reach.get(b, ())) for a in graph}
    return sorted(sorted(component) for component in components if component)


def report(crate: Path) -> int:
    """Prints the crate's circles, and returns their number."""
    graph = sibling_imports(parse((), code_of(crate / "src/lib.rs"), crate / "src"))
    found = circles(graph)
    for circle in found:
        print(f"{crate.name}: a circle of {', '.join('::'.join(module) for module in circle)}")
        for module in circle:
            for other in filter(graph[module].__contains__, circle):
                print(f"    {graph[module][other]}")
    return len(found)


def main() -> int:
    workspace = Path(__file__).resolve().parent.parent
    crates = [Path(name).resolve() for name in sys.argv[1:]] or [workspace / it for it in CRATES]
    count = sum(map(report, crates))
    print(f"import circles: {count}")
    return int(count > 0)


if __name__ == "__main__":
    sys.exit(main())
