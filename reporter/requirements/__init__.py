"""Requirements: the parser of rules and their evaluator."""
