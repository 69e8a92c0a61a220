"""Zip files for students and for grading services, and the code that runs inside them."""
