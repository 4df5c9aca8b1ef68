"""The demo: simulated robots, and the real evaluator scoring them over DDS."""
