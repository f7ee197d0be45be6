"""caret's `print(fit)`: the resampled metrics of each tuning candidate, and the selected one."""
