"""The package's structure, as docs/architecture.md describes it."""

import ast
from pathlib import Path

import mottrack

PACKAGE = Path(mottrack.__file__).parent
LEVELS = [
    {path.stem for path in PACKAGE.glob("[a-z]*.py")},
    {"core", "formats", "pixels", "render"},
    {"boxes", "radar", "boxes3d", "refine", "counting", "evaluation", "simulate"},
    {"fusion"},
    {"jobs"},
    {"pipeline"},
    {"cli"},
]
LEVEL_OF = {name: level for level, names in enumerate(LEVELS) for name in names}


def _nodes(kind):
    for path in PACKAGE.rglob("*.py"):
        if (home := path.relative_to(PACKAGE).parts[0].removesuffix(".py")) not in ("__init__", "__main__"):
            yield from (
                (path, home, node) for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, kind)
            )


def test_imports_only_go_down():
    imports = [
        (path.name, home, node.module.split(".")[1])
        for path, home, node in _nodes(ast.ImportFrom)
        if node.module.startswith("mottrack.")
    ]
    upward = [
        (name, home, target)
        for name, home, target in imports
        if target != home and LEVEL_OF[target] >= max(LEVEL_OF[home], 1)
    ]
    assert len(imports) > 100
    assert upward == []


def test_only_the_command_line_prints():
    printers = {home for _, home, node in _nodes(ast.Call) if getattr(node.func, "id", "") == "print"}
    assert printers == {"cli"}


def test_every_public_name_loads_and_is_known_to_type_checkers():
    source = (PACKAGE / "__init__.py").read_text("utf-8")
    for name in mottrack.__all__:
        assert getattr(mottrack, name).__name__ == name
        assert f"{name} as {name}" in source
