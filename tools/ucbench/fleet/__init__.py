"""The servers that the user has, and what each would load."""
