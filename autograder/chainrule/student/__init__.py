"""What a student uses while working."""
