"""Puts decisions and figures into words, tables, plots and files."""
