"""Imports point one way, from the interfaces down to the engines."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Each may import those before it, and none after.
LAYERS = """cpu_fallback redaction synchronization errors progress units
engine primitives graph io parts generators triangle structure rank summary
diffusion dense anomaly temporal behavior cluster loading demo warm_up nx_backend cli __main__""".split()


def layer_of(module):
    package, _, rest = module.partition(".")
    return rest.partition(".")[0] if package == "gpu_graphmine" else package


def upward_imports(module, source):
    imported = [
        name
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in (
            [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
        )
    ]
    return [name for name in imported if layer_of(name) in LAYERS[LAYERS.index(layer_of(module)) + 1 :]]


def test_no_module_imports_a_higher_layer():
    files = [
        *ROOT.glob("cpu_fallback/*.py"),
        *(f for f in ROOT.glob("gpu_graphmine/**/*.py") if f != ROOT / "gpu_graphmine/__init__.py"),
    ]
    modules = {".".join(file.relative_to(ROOT).with_suffix("").parts): file.read_text() for file in files}
    assert (
        len(modules) > 200
        and {name: found for name in modules if (found := upward_imports(name, modules[name]))} == {}
    )


def test_an_upward_import_is_seen():
    assert upward_imports("gpu_graphmine.io.text", "def f():\n    from gpu_graphmine.cli import main") == [
        "gpu_graphmine.cli"
    ]
