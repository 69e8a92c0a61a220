"""Data sets and figures for the lessons."""
