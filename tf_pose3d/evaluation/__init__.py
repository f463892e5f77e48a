"""Measures of quality, and the baselines that they are compared with."""
