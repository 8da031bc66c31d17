"""Exact answers to sums and maxima, audited so that no one person's value follows from them."""

from waymask_sdc.queries.bounded import BoundedSumAuditor, Prior
from waymask_sdc.queries.frozen import FrozenTable, HistoryError, Reply, freeze
from waymask_sdc.queries.log import LogAudit, audit_log
from waymask_sdc.queries.maxima import MaxAuditor, fixed_by_maxima
from waymask_sdc.queries.sums import SumAuditor, fixed_by_sums

__all__ = [
    "BoundedSumAuditor",
    "FrozenTable",
    "HistoryError",
    "LogAudit",
    "MaxAuditor",
    "Prior",
    "Reply",
    "SumAuditor",
    "audit_log",
    "fixed_by_maxima",
    "fixed_by_sums",
    "freeze",
]
