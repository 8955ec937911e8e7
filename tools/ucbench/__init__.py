"""The ucodebench host command."""
