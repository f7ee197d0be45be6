"""The record: a report's content as typed, frozen structs, and its JSON serialization."""
