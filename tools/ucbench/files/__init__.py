"""One folder walker, one opener for anything packed, and one safe writer."""
