import ast
from graphlib import TopologicalSorter

import pytest

from helpers import ROOT
from reporter.schema.serialization import generate_json_schema

# A layer may import only itself and the layers before it.
LAYERS = [
    "formatted_text", "formatting", "errors", "config", "arrays", "bit_matrix", "output",
    "templating", "io", "data", "metrics", "tasks", "inference", "caret",
    "schema", "analysis", "requirements", "checks", "document", "renderers",
    "api", "verification", "__init__", "cli", "__main__",
]  # fmt: skip
INPUT_LAYERS = {"io", "data"}
INPUT_INDEPENDENT_LAYERS = {"metrics", "tasks", "inference", "schema", "document", "renderers"}
INPUT_RESULT_TYPES = {"reporter.data.aggregated.AggregatedData", "reporter.io.origin.InputOrigin"}
LIBRARY_LAYERS = {
    "duckdb": INPUT_LAYERS,
    "narwhals": INPUT_LAYERS,
    "scipy": {"bit_matrix", "data", "metrics", "inference", "caret"},
    "jinja2": {"templating", "renderers"},
    "weasyprint": {"renderers"},
    "docx": {"renderers"},
    "resvg_py": {"renderers"},
    "xlsxwriter": {"renderers"},
}
PACKAGE = ROOT / "reporter"


MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(PACKAGE.rglob("*.py"))
}


def get_layer(name):
    """Return the layer of a dotted name in the package."""
    return f"{name}.__init__".split(".")[1]


def iter_imported_names(nodes):
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + alias.name for alias in node.names)


@pytest.mark.parametrize("module", MODULES)
def test_imports_point_one_way(module):
    path = MODULES[module]
    layer = get_layer(module)
    allowed = set(LAYERS[: LAYERS.index(layer) + 1])
    if layer in INPUT_INDEPENDENT_LAYERS:
        allowed -= INPUT_LAYERS
    for name in iter_imported_names(ast.walk(ast.parse(path.read_text("utf-8")))):
        library = name.partition(".")[0]
        assert layer in LIBRARY_LAYERS.get(library, {layer})
        if library == "reporter" and get_layer(name) in LAYERS and name not in INPUT_RESULT_TYPES:
            assert get_layer(name) in allowed


def test_there_is_no_import_cycle():
    """Lazy imports count too. The top-level package only re-exports names."""
    dependencies = {}
    for module, path in MODULES.items():
        names = iter_imported_names(ast.walk(ast.parse(path.read_text("utf-8"))))
        modules = {name if name in MODULES else name.rpartition(".")[0] for name in names}
        dependencies[module] = modules & MODULES.keys() - {"reporter"}
    assert len(list(TopologicalSorter(dependencies).static_order())) == len(MODULES)


def test_lower_layers_do_not_mention_baselines():
    lower_layers = set(LAYERS[: LAYERS.index("schema")]) - {"config"}
    for module, path in MODULES.items():
        assert (
            get_layer(module) not in lower_layers
            or "baseline" not in path.read_text("utf-8").lower()
        )


def test_the_schema_file_matches_the_record_types():
    assert (PACKAGE / "schema/schema.json").read_text("utf-8") == generate_json_schema()
