"""A short paper for each student on the code that they handed in. `exams` issues, prints and grades it."""
