"""A person's day as a time-dependent Markov chain, and how to learn one."""

from waymask.model.chain import Chain
from waymask.model.learning import learn_chain

__all__ = ["Chain", "learn_chain"]
