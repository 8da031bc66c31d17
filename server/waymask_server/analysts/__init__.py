"""The analysts' service: audited exact queries on a frozen table, never on a collector's events."""
