"""The stages of the data pipeline, run separately."""

from dataclasses import replace

from reporter.api.evaluate import REPORT_POLICY
from reporter.data.aggregation import aggregate_predictions
from reporter.data.config import DataConfig, ModelColumns
from reporter.data.pipeline import read_predictions
from reporter.data.prediction_data import apply_thresholds

COLUMNS = {"actual": [0, 1, 1, 0, 1], "p": [0.1, 0.4, 0.8, 0.6, 0.9], "site": [*"ababa"]}


def test_thresholds_apply_without_rereading_the_rows():
    model = ModelColumns(score="p", requires_prediction=True)
    config = DataConfig({"candidate": model}, by="site", policy=REPORT_POLICY)
    data = read_predictions(COLUMNS, config)
    assert data.reference.tolist() == COLUMNS["actual"]
    assert data.get_partition(*data.partition_names).codes.tolist() == [0, 1, 0, 1, 0]
    for threshold, expected, correct_count in [
        (0.3, [0, 1, 1, 1, 1], 4),
        (0.85, [0, 0, 0, 0, 1], 3),
    ]:
        config = replace(config, models={"candidate": replace(model, threshold=threshold)})
        thresholded = apply_thresholds(data, config)
        assert thresholded.get_predictions("candidate").tolist() == expected
        aggregated = aggregate_predictions(thresholded, config)
        is_correct = aggregated.reference == aggregated.predictions["candidate"]
        assert aggregated.row_counts[is_correct].sum() == correct_count


def test_label_rows_are_collapsed_unless_they_are_kept():
    columns = {"actual": [1, 0, 1, 1], "predicted": [1, 0, 0, 1]}
    config = DataConfig({"candidate": ModelColumns(requires_prediction=True)})
    assert len(read_predictions(columns, config).reference) == 3
    data = read_predictions(columns, config, keep_rows=True)
    assert data.get_predictions("candidate").tolist() == columns["predicted"]
