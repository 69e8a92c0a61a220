"""Turning source/ into assignments/ and solutions/, and proving them right."""
