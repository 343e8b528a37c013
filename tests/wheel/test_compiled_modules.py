"""What mypyc would refuse or silently change, caught without the minutes that a build takes."""

import ast
import re
import tomllib
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "src" / "lanewise"
BUILD = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
MODULES = BUILD["targets"]["wheel"]["hooks"]["custom"]["modules"]
COMPILED = [PACKAGE / folder / f"{name}.py" for folder in MODULES for name in MODULES[folder]]


@cache
def tree_of(path):
    return ast.parse(path.read_text())


def pitfalls(tree):
    for node in ast.walk(tree):
        match node:
            case ast.Name(id="cached_property") | ast.Attribute(attr="cached_property"):
                yield node.lineno, "mypyc drops the caching of cached_property"
            case ast.Compare(comparators=[ast.Tuple(elts=items) | ast.List(elts=items)]):
                if any(isinstance(item, ast.Starred) for item in items):
                    yield node.lineno, "mypyc crashes on `x in (a, *b)`"
            case ast.While(test=ast.IfExp()):
                yield node.lineno, "mypyc may write broken C for `while a if b else c`"
            case ast.ClassDef(bases=[ast.Subscript(value=ast.Name(id="tuple" | "dict" | "list"))]):
                yield node.lineno, "mypyc cannot subclass a built-in container"
            case ast.ImportFrom(module="copy"):
                yield node.lineno, "a compiled object cannot be copied behind its constructor"


@pytest.mark.parametrize(
    "text",
    [
        "class A:\n @cached_property\n def f(self): ...",
        "x in (a, *b)",
        "while a if b else c: ...",
        "class A(tuple[int, ...]): ...",
        "from copy import copy",
    ],
)
def test_each_pitfall_is_seen(text):
    assert len(list(pitfalls(ast.parse(text)))) == 1


def test_the_compiled_modules_avoid_them():
    found = [f"{path}:{line}: {why}" for path in COMPILED for line, why in pitfalls(tree_of(path))]
    assert not found


def test_no_other_module_subclasses_a_compiled_class():
    names = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in COMPILED}
    found = []
    for path in set(PACKAGE.rglob("*.py")) - set(COMPILED):
        if not re.search(r"^class \w+\((?!NamedTuple|\w*Enum|Protocol)", path.read_text(), re.M):
            continue
        body = tree_of(path).body
        imports = (it for it in body if isinstance(it, ast.ImportFrom) and it.module in names)
        compiled = {alias.asname or alias.name for it in imports for alias in it.names}
        for node in body:
            if isinstance(node, ast.ClassDef) and compiled & set(map(ast.unparse, node.bases)):
                found.append(f"{path}: {node.name}")
    assert not found
