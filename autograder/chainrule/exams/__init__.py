"""Problems that differ for every student: set from a family, derived by SymPy, stored, and graded."""
