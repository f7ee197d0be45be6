"""Tests of options as keyword arguments, command-line options and TOML keys."""

import inspect
import json
import os
import shutil
import subprocess
import sys

import pytest

import reporter
from helpers import CREDIT, ROOT, raises_input_error
from reporter.config.options import DEFAULTS

CONFIG = """\
data = "data/credit.csv"
positive = "default"
score = "score"
by = ["age_band", "housing"]
cross = true
confidence = 0.9
require = ["recall>=0.6"]
date = 2027-01-02
notes = "notes.md"
where = { housing = ["Own", "Rent"] }

[baselines.old]
prediction = "old_predicted"

[about]
Owner = "Risk"
"""


@pytest.fixture
def config_path(tmp_path):
    (tmp_path / "data").mkdir()
    shutil.copy(CREDIT, tmp_path / "data")
    (tmp_path / "notes.md").write_text("Fit for use.")
    (tmp_path / "review.toml").write_text(CONFIG)
    return tmp_path / "review.toml"


def test_evaluate_signature_matches_config_fields():
    parameters = inspect.signature(reporter.evaluate).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    assert defaults == DEFAULTS | {"data": None, "config": None}


def test_config_file_is_equivalent_to_keyword_arguments(config_path, run_command):
    expected = reporter.evaluate(
        CREDIT,
        positive="default",
        score="score",
        by=["age_band", "housing"],
        cross=True,
        confidence=0.9,
        require="recall>=0.6",
        date="2027-01-02",
        notes="Fit for use.",
        where={"housing": ["Own", "Rent"]},
        baselines={"old": {"prediction": "old_predicted"}},
        about={"Owner": "Risk"},
    ).to_json()
    assert reporter.evaluate(config=config_path).to_json() == expected
    output_path = config_path.with_name("review.json")
    assert run_command("report", "--config", config_path, "-o", output_path).status == 0
    assert output_path.read_text() == expected


def test_explicit_default_argument_overrides_config_file(config_path, run_command):
    report = reporter.evaluate(config=config_path, confidence=0.95, cross=False, where=None)
    stored = json.loads(report.to_json())
    assert (stored["confidence"], stored["rows"]["used"]) == (0.95, 1000)
    assert "cross" not in stored["options"]
    overrides = ["--no-cross", "--by", "purpose", "--require", "recall>=0.99"]
    completed = run_command("report", CREDIT, "--config", config_path, *overrides)
    assert completed.status == 1
    assert "purpose" in completed.out
    assert "age_band" not in completed.out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('postive = "default"', "unknown key ‘postive’; did you mean ‘positive’"),
        ('output = "review.pdf"', "unknown key ‘output’"),
        ('cross = "no"', "‘cross’.*Expected `bool`"),
        ("positive = default", "not valid TOML.*line 1"),
        ('[about]\nOwner = "Risk"\nrequire = "f1>=0.9"', r"‘require’.*inside the table \[about\]"),
        ('data = "absent.csv"', "cannot read.*absent.csv"),
    ],
)
def test_invalid_config_file_raises_input_error(text, message, write_temporary_file):
    with raises_input_error(message):
        reporter.evaluate(config=write_temporary_file(text, "review.toml"))


def test_config_file_passed_as_data_raises_input_error(config_path):
    with raises_input_error("`config=`"):
        reporter.evaluate(config_path)


@pytest.mark.parametrize(
    ("arguments", "keywords", "advice"),
    [
        (([0, 1], [0, 1]), {}, r"evaluate\(reference=y_true, prediction=y_pred\)"),
        ((), {"y_true": [0, 1], "y_pred": [0, 1]}, "reference=y_true, prediction=y_pred"),
        ((CREDIT,), {"pos_label": "default"}, "positive=pos_label"),
        ((CREDIT,), {"sample_weight": "amount"}, "weights=sample_weight"),
    ],
)
@pytest.mark.parametrize("function", ["evaluate", "confusion_matrix"])
def test_scikit_learn_arguments_raise_error_with_equivalent_call(
    function, arguments, keywords, advice
):
    with pytest.raises(TypeError, match=advice.replace("evaluate", function)):
        getattr(reporter, function)(*arguments, **keywords)


def test_new_option_requires_only_declaration_and_parameter(tmp_path):
    for directory in ("reporter", "templates"):
        shutil.copytree(ROOT / directory, tmp_path / directory)
    insertions = {
        "config/options.py": (
            "    reference: Any = declare_option(",
            '    margin: float | None = declare_option("analysis", types.NUMBER, "a margin")\n',
        ),
        "api/evaluate.py": ("    reference: Any = None,", "    margin: Any = None,\n"),
    }
    for name, (anchor, line) in insertions.items():
        path = tmp_path / "reporter" / name
        path.write_text(path.read_text().replace(anchor, line + anchor, 1))
    (tmp_path / "review.toml").write_text("margin = 0.25")
    program = f"""
import reporter, reporter.cli
common = ["report", {str(CREDIT)!r}, "--positive", "default"]
reporter.evaluate(common[1], positive="default", margin=0.25).save("keyword.json")
assert reporter.cli.main([*common, "--margin", "0.25", "-o", "command.json"]) == 0
assert reporter.cli.main([*common, "--config", "review.toml", "-o", "toml.json"]) == 0
assert reporter.verify("toml.json", common[1])
"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    for name in ("keyword", "command", "toml"):
        assert json.loads((tmp_path / f"{name}.json").read_text())["options"]["margin"] == 0.25
