"""R formulas and expressions, parsed and evaluated without Python's own evaluator."""
