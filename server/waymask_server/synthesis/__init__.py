"""Private flows from a table of trips, with no study or collector: `synthesize.synthesize`."""
