"""Failure cases, statistics, evaluation and policy search."""
