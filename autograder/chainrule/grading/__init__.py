"""Grading a class, and moving its work and grades in and out."""
