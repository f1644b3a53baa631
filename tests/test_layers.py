"""Audio moves one way through the packages."""

import ast

from helpers import ROOT

LAYERS = [
    {"blas", "clock", "errors", "turns"},
    {"files", "settings"},
    {"audio", "networks"},
    {"frontend"},
    {"inference"},
    {"speakers"},
    {"models", "enrolment"},
    {"bic"},
    {"online"},
    {"offline", "viewer", "results", "transcripts", "diarization", "batch"},
    {"server", "integrations"},
    {"cli"},
    {"__init__", "__main__"},
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}


def imports():
    """Each (top-level part of the package, module that it imports, file)."""
    for path in sorted((ROOT / "streamdiar").rglob("*.py")):
        part = path.relative_to(ROOT / "streamdiar").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                yield from ((part, f"{node.module}.{alias.name}", path) for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((part, alias.name, path) for alias in node.names)


def test_no_package_imports_from_a_later_one():
    own = [(part, module.split(".")[1], path) for part, module, path in imports() if module.startswith("streamdiar.")]
    assert len(own) > 100
    assert [(path.name, used) for part, used, path in own if RANK[used] > RANK[part]] == []


def test_the_package_needs_neither_torch_nor_the_recipes():
    assert not {module.split(".")[0] for _, module, _ in imports()} & {"torch", "training", "benchmarks"}
