"""nbgrader cells: put a student's notebook right, run it in order, and score its test cells."""
