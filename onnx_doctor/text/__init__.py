"""Formatting, escaping and suggesting words."""
