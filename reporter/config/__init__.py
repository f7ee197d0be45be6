"""The options of an evaluation: their declarations, value types and TOML files."""
