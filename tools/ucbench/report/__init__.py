"""Turns a study into tables, pictures and pages."""
