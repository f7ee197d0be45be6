"""Charts that are exported as PNG images."""

from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

import reporter
from helpers import CREDIT, DIGITS, evaluate, raises_input_error


def list_labels(chart):
    return [text.text for text in ElementTree.fromstring(chart.to_svg()).iterfind(".//{*}text")]


def test_each_chart_is_drawn_with_its_title(full_loans):
    for name in full_loans.charts:
        pixels = np.asarray(Image.open(BytesIO(full_loans.chart(name).to_png(96))).convert("L"))
        assert pixels[0, 0] == 255
        assert pixels[:28].min() < 100, name  # the title needs a font
        assert pixels[60:].min() < 150, name


def test_resolution_sets_the_pixels_but_not_the_printed_size(full_credit, tmp_path):
    chart = full_credit.chart("roc")
    chart.save(tmp_path / "default.png")
    chart.save(tmp_path / "low.png", dpi=100)
    with Image.open(tmp_path / "default.png") as default, Image.open(tmp_path / "low.png") as low:
        assert default.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        assert low.info["dpi"] == pytest.approx((100, 100), abs=0.02)
        assert default.width == pytest.approx(3 * low.width, abs=3)
        assert default.width == default.height
    assert (tmp_path / "default.png").read_bytes() == chart.to_png()


@pytest.mark.parametrize("dpi", [0, 10**6, "300", float("nan"), None])
def test_invalid_resolution_is_refused(dpi, full_credit, tmp_path):
    with raises_input_error("`dpi=` must be a number"):
        full_credit.chart("roc").save(tmp_path / "roc.svg", tmp_path / "roc.png", dpi=dpi)
    assert not list(tmp_path.iterdir())


def test_roc_legend_has_the_auc_of_each_model(full_credit):
    data, text = pd.read_csv(CREDIT), " ".join(list_labels(full_credit.chart("roc")))
    for column in ("score", "old_score"):
        assert f"(AUC {roc_auc_score(data.actual == 'default', data[column]):.3f}, 95% CI" in text


def test_multiclass_roc_legend_has_the_auc_of_the_worst_class():
    data = pd.read_csv(DIGITS)
    areas = {k: roc_auc_score(data.truth == k, data[f"score_{k}"]) for k in range(10)}
    worst = min(areas, key=areas.get)
    labels = list_labels(evaluate(DIGITS, score="score_{class}").chart("roc"))
    assert any(label.startswith(f"Worst: {worst} (AUC {areas[worst]:.3f}") for label in labels)


def test_a_character_that_no_font_has_gives_a_warning():
    labels = ["\U00011f04", "é"]  # a letter of the Kawi script
    with pytest.warns(reporter.InputWarning, match="glyph for ‘\U00011f04’, so"):
        evaluate(reference=labels, prediction=labels, positive="é").chart("matrix").to_png(50)
