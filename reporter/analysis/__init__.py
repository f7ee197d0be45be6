"""The analyses of a report: partitions, baseline comparisons, scores and thresholds."""
