"""The code blocks, links, docstrings and example scripts of the documentation."""

import doctest
import inspect
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from annotationlib import Format
from functools import cached_property

import pytest

import reporter
from helpers import CREDIT, ROOT, require_pango
from reporter import caret
from reporter.checks.registry import CHECKS
from reporter.cli import main
from reporter.cli.arguments import COMMANDS
from reporter.metrics.catalog import METRICS
from reporter.renderers.chart import Chart

PAGE_PATHS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK_PATTERN = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture
def _examples_directory(tmp_path, monkeypatch):
    """Change to a temporary directory that contains a copy of `examples/`."""
    require_pango()
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def run_shell_block(code):
    for line in code.replace("\\\n", " ").splitlines():
        arguments = shlex.split(line, comments=True)
        if arguments[0] == "./run":  # ./run starts this test suite, so CI executes it instead
            assert " ".join(arguments) in (ROOT / ".ci/run").read_text().splitlines()
        elif arguments[0] == "reporter":
            assert main(arguments[1:]) == 0, line
        else:
            subprocess.run(line, shell=True, check=True)


@pytest.mark.usefixtures("_examples_directory")
@pytest.mark.parametrize("page", PAGE_PATHS, ids=lambda page: page.name)
def test_code_blocks_run_and_print_the_documented_output(page, capfd):
    namespace, output = {}, ""
    for language, code in CODE_BLOCK_PATTERN.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, namespace)
        elif language == "sh":
            run_shell_block(code)
        elif language == "text":
            expected_output = code.removesuffix(" …\n")  # an ellipsis marks a truncated line
            assert expected_output in re.sub(" +$", "", output, flags=re.MULTILINE)
        output += capfd.readouterr().out


def list_heading_anchors(page):
    """Return the URL fragments that GitHub generates for the headings of `page`."""
    prose = CODE_BLOCK_PATTERN.sub("", page.read_text("utf-8"))
    headings = re.findall(r"(?m)^#+ (.+)", prose)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGE_PATHS, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_relative_link_targets_exist(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in list_heading_anchors(target), link


def test_readme_links_to_each_page():
    text = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGE_PATHS[1:] if f"](docs/{page.name})" not in text] == []


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("Functions", {*reporter.__all__, *caret.__all__} - {"Finding", "Result"}),
        ("Options", inspect.signature(reporter.evaluate).parameters),
        ("Results", [name for name in dir(reporter.Report) if not name.startswith("_")]),
        ("Results", ["Finding", "Result", *(metric.key for metric in METRICS)]),
        ("Commands", COMMANDS),
    ],
    ids=["public_names", "options", "report_members", "metric_keys", "commands"],
)
def test_reference_lists_each_name(heading, names):
    text = CODE_BLOCK_PATTERN.sub("", (ROOT / "docs/reference.md").read_text("utf-8"))
    section = text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    listed_names = re.findall(r"[\w-]+", " ".join(re.findall(r"`(.+?)`", section)))
    assert set(names) - set(listed_names) == set()


def test_each_finding_code_is_documented():
    text = (ROOT / "docs/findings.md").read_text("utf-8")
    assert all(f"`{check.code}`" in text for check in CHECKS)


def iter_public_members(cls):
    """Yield the name and function of each public method and property of `cls`.

    Inherited members are included if this package defines them.
    """
    for name, member in inspect.getmembers(cls):
        if isinstance(member, property):
            member = member.fget
        elif isinstance(member, cached_property):
            member = member.func
        is_function = inspect.isfunction(member) or inspect.ismethod(member)
        if is_function and not name.startswith("_") and member.__module__.startswith("reporter."):
            yield name, member


def parse_docstring_sections(documented_object):
    """Return the body of each numpydoc section of the object's docstring, by heading."""
    _, *parts = re.split(r"(?m)^(\w.*)\n-{3,}$", inspect.cleandoc(documented_object.__doc__ or ""))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def assert_signature_is_documented(function):
    """Assert that the docstring of `function` lists each parameter and any return value."""
    sections = parse_docstring_sections(function)
    signature = inspect.signature(function, annotation_format=Format.STRING)
    entries = re.findall(r"(?m)^([*\w][*\w, ]*?)(?: :.*)?$", sections.get("Parameters", ""))
    documented_names = {name.strip("* ") for entry in entries for name in entry.split(",")}
    for name, parameter in signature.parameters.items():
        # `**options` may be documented as the individual keywords that it accepts.
        is_expanded = parameter.kind is parameter.VAR_KEYWORD and (
            documented_names - signature.parameters.keys()
        )
        assert name == "self" or name in documented_names or is_expanded, name
    assert "Returns" in sections or signature.return_annotation == "None"


PUBLIC_OBJECTS = {
    name: getattr(module, name) for module in (reporter, caret) for name in module.__all__
} | {"Chart": Chart}
PUBLIC_CLASSES = {name: value for name, value in PUBLIC_OBJECTS.items() if inspect.isclass(value)}
PUBLIC_MEMBERS = {
    f"{class_name}.{name}": member
    for class_name, cls in PUBLIC_CLASSES.items()
    for name, member in iter_public_members(cls)
}
PUBLIC_API = PUBLIC_OBJECTS | PUBLIC_MEMBERS


@pytest.mark.usefixtures("_examples_directory")
@pytest.mark.parametrize(
    "name", [name for name, value in PUBLIC_API.items() if ">>>" in (value.__doc__ or "")]
)
def test_docstring_examples_print_the_documented_output(name):
    test = doctest.DocTestParser().get_doctest(PUBLIC_API[name].__doc__, {}, name, None, 0)
    results = doctest.DocTestRunner(verbose=False).run(test)
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_public_function_or_class_has_numpydoc_sections(name):
    public_object = PUBLIC_OBJECTS[name]
    assert ">>>" in parse_docstring_sections(public_object).get("Examples", "")
    if name not in PUBLIC_CLASSES:
        assert_signature_is_documented(public_object)


@pytest.mark.parametrize("name", PUBLIC_MEMBERS)
def test_public_method_or_property_is_documented(name):
    class_name, member_name = name.split(".")
    cls = PUBLIC_CLASSES[class_name]
    if callable(member := getattr(cls, member_name)):
        assert_signature_is_documented(member)
    else:
        attributes = parse_docstring_sections(cls).get("Attributes", "")
        assert member.__doc__ or re.search(rf"(?m)^{member_name} :", attributes)


@pytest.mark.usefixtures("_examples_directory")
@pytest.mark.parametrize(
    ("script_name", "expected_output"),
    [
        ("sample_block", "sensitivity 0.952, specificity 0.545"),
        ("scikit_learn_model", "positive class ‘malignant’"),
        ("credit_review", "3 of 3 requirements met"),
        ("loans_review", "1 of 3 requirements not met"),
        ("screening_review", "1,316 rows from 300 clusters (patient_id)"),
        ("many_classes", "0.8218"),
    ],
)
def test_example_script_prints_expected_output(script_name, expected_output, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [script_name])
    runpy.run_path(f"examples/{script_name}.py")
    assert expected_output in capsys.readouterr().out


def test_example_pdf_verifies_against_example_data():
    assert reporter.verify(ROOT / "examples/credit-review.pdf", CREDIT)
