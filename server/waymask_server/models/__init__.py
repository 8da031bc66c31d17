"""The private models of origin-destination flows.

Only `tally`, `survey` and `onthemap` touch exact counts. Every other module here works on noisy
or public figures, so no fault in it can cost privacy.
"""
