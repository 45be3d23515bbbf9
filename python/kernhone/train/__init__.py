"""Trains the learned policies. docs/training.md is the manual.

`corpus` and `evaluate` need only the standard library. The rest needs the `train` packages.
"""
