"""What rotating pseudonyms buys and what it costs, on any table of events and on the collector's streams."""

from waymask_sim.pseudonyms.sections import sections_of, stream_sections
from waymask_sim.pseudonyms.sweeps import Sweep, Trial, sweep_streams, sweep_table

__all__ = ["Sweep", "Trial", "sections_of", "stream_sections", "sweep_streams", "sweep_table"]
