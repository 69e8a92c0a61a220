"""Showing results. Nothing here decides a grade."""
