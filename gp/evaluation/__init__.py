"""Running programs: on columns, on bits, in simulators, or by the Scheme evaluator."""
