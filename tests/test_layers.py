"""Audio moves one way through the packages. An import counts wherever it stands, in a function too."""

import ast
from graphlib import TopologicalSorter

from helpers import ROOT

LAYERS = [
    {"blas", "clock", "errors", "heap", "precision", "turns"},
    {"files", "settings"},
    {"audio"},
    {"networks"},
    {"frontend"},
    {"inference"},
    {"speakers"},
    {"models", "enrolment"},
    {"bic"},
    {"online"},
    {"offline"},
    {"viewer"},
    {"results"},
    {"transcripts"},
    {"batch"},
    {"diarization", "recordings", "transcription"},  # the public conveniences
    {"server", "integrations"},
    {"cli"},
    {"__init__", "__main__"},
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}
FILES = {".".join(p.relative_to(ROOT).with_suffix("").parts): p for p in sorted((ROOT / "streamdiar").rglob("*.py"))}


def imported(module):
    """The full name of everything that a module imports."""
    for node in ast.walk(ast.parse(FILES[module].read_bytes())):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def file_of(name):
    """The module that holds something of the package's."""
    return next((own for own in (name, f"{name}.__init__") if own in FILES), None) or file_of(name.rpartition(".")[0])


USES = {module: {file_of(name) for name in imported(module) if name.split(".")[0] == "streamdiar"} for module in FILES}


def test_no_package_imports_from_a_later_one():
    rank = {module: RANK[module.split(".")[1]] for module in FILES}
    assert sum(map(len, USES.values())) > 100
    assert [(module, used) for module in USES for used in USES[module] if rank[used] > rank[module]] == []


def test_no_files_import_each_other_in_a_circle():
    assert set(TopologicalSorter(USES).static_order()) == set(FILES)  # a CycleError names the circle


def test_the_package_needs_neither_torch_nor_the_recipes():
    used = {name.split(".")[0] for module in FILES for name in imported(module)}
    assert not used & {"torch", "training", "benchmarks"}
