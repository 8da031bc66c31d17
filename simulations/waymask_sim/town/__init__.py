"""A generated town and its residents. The same seed, resident and date always give the same fixes."""

from waymask_sim.town.layout import Site, Town
from waymask_sim.town.residents import Resident, resident

__all__ = ["Resident", "Site", "Town", "resident"]
