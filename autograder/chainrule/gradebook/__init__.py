"""The nbgrader side: its course layout, its plain assignments, autograded/, the gradebook, and its commands."""
