"""The collector, and differentially private publication of its flows."""
