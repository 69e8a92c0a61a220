"""Comparing, diagnosing and scoring: the one place where a verdict is made."""
