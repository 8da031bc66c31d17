"""Rotating pseudonyms for a table of events, and the risk that they are linked to people all the same."""

from waymask_sdc.pseudonyms.blurring import Blur
from waymask_sdc.pseudonyms.linkage import SHARES, Attack, Linkage, measure_linkage
from waymask_sdc.pseudonyms.periods import Rotation
from waymask_sdc.pseudonyms.regression import LogisticFit, fit_logistic
from waymask_sdc.pseudonyms.renaming import Pseudonymized, pseudonymize
from waymask_sdc.pseudonyms.utility import Utility

__all__ = [
    "SHARES",
    "Attack",
    "Blur",
    "Linkage",
    "LogisticFit",
    "Pseudonymized",
    "Rotation",
    "Utility",
    "fit_logistic",
    "measure_linkage",
    "pseudonymize",
]
