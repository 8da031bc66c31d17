"""A whole study in the people's own time: real Guards, a real collector on loopback, a real publication."""

from waymask_sim.replay.life import Life
from waymask_sim.replay.run import Outcome, replay_town, replay_traces, run_study

__all__ = ["Life", "Outcome", "replay_town", "replay_traces", "run_study"]
