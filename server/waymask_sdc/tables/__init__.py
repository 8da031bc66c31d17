"""Cell suppression for tables with margins, and an audit of any suppressed table."""

from waymask_sdc.tables.audit import TableAudit, audit_table
from waymask_sdc.tables.listing import listing_of
from waymask_sdc.tables.rules import Rules
from waymask_sdc.tables.tabulation import Tabulation, tabulate

__all__ = ["Rules", "TableAudit", "Tabulation", "audit_table", "listing_of", "tabulate"]
