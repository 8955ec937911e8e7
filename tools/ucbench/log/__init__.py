"""Bytes to records to boots. Damage, copies, digests and campaign folders end here."""
