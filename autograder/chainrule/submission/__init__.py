"""Finding a student's work, and picking out the statements that the exercises need."""
