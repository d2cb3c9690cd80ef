"""The package's structure, as docs/architecture.md describes it."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import mottrack

PACKAGE = Path(mottrack.__file__).parent
LEVELS = [
    {"geometry", *(path.stem for path in PACKAGE.glob("[a-z]*.py"))},
    {"core", "formats", "pixels", "render"},
    {"lookahead", "counting", "evaluation", "simulate"},
    {"boxes", "radar", "boxes3d"},
    {"fusion"},
    {"run"},
    {"api"},
    {"commands"},
    {"cli"},
    {"__init__", "__main__"},
]
LEVEL_OF = {name: level for level, names in enumerate(LEVELS) for name in names}
SOURCES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path.read_text("utf-8") for path in PACKAGE.rglob("*.py")
}
TREES = {module: ast.parse(source) for module, source in SOURCES.items()}


def nodes(kind):
    return [(module, node) for module, tree in TREES.items() for node in ast.walk(tree) if isinstance(node, kind)]


def imports():
    """Each module with one that it imports, at its top, in a function or for type checkers."""
    for module, node in nodes(ast.ImportFrom):
        assert node.level == 0
        if node.module.split(".")[0] == "mottrack":
            for alias in node.names:
                path = f"{node.module}.{alias.name}".split(".")[1:]
                candidates = (".".join(path), ".".join(path[:-1]), ".".join([*path[:-1], "__init__"]))
                yield module, next(name for name in candidates if name in SOURCES)


def having(pattern):
    return {module for module, source in SOURCES.items() if re.search(pattern, source)}


def test_imports_only_go_down():
    homes = {(module.split(".")[0], target.split(".")[0]) for module, target in imports()}
    assert len(homes) > 100
    assert [pair for pair in homes if pair[0] != pair[1] and LEVEL_OF[pair[1]] >= max(LEVEL_OF[pair[0]], 1)] == []


def test_no_import_makes_a_cycle():
    order = graphlib.TopologicalSorter()
    for module, target in imports():
        order.add(module, target)
    assert len(list(order.static_order())) > 200


def test_no_import_is_hidden_from_these_tests():
    assert having(r"import_module|__import__|import mottrack") == {"__init__"}
    declared = {
        alias.name: node.module
        for module, node in nodes(ast.ImportFrom)
        for alias in node.names
        if module == "__init__" and alias.asname
    }
    assert declared == {name: getattr(mottrack, name).__module__ for name in mottrack.__all__}


def test_no_folder_is_crowded():
    folders = [PACKAGE, *(path.parent for path in PACKAGE.glob("*/**/__init__.py"))]
    assert max(len(list(folder.glob("[a-z]*.py"))) for folder in folders) <= 15


@pytest.mark.parametrize(
    ("pattern", "module"),
    [(r"step\.feed\(", "run.loop"), (r"\.offset_s = ", "run.clock"), (r"VideoWriter\(", "run.screen")],
    ids=["stepping loop", "resume rule", "video writer"],
)
def test_one_place_has_each_part_of_a_run(pattern, module):
    assert having(pattern) == {module}


def test_only_steps_give_a_tracker_its_measurements():
    feeders = {
        function.name
        for _, function in nodes(ast.FunctionDef)
        if re.search(r"(tracker|trial)\.update(_radar|_camera)?\(", ast.unparse(function))
    }
    assert feeders == {"feed"}


def test_the_radar_knows_no_camera():
    assert [module for module in having(r"(?i)camera") if module.startswith("radar.")] == ["radar.migration"]


def test_no_function_takes_a_long_row_of_arguments():
    assert [(module, node.name) for module, node in nodes(ast.FunctionDef) if len(node.args.args) > 10] == []


def test_only_the_command_line_prints():
    assert {module for module, node in nodes(ast.Call) if getattr(node.func, "id", "") == "print"} == {"cli.main"}
