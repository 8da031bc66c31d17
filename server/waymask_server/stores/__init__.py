"""Where a study's events, ledger and erasures are kept: SQLite or PostgreSQL behind one `Store`."""

from waymask_server.stores.admission import Refusal, Run, Tally, pseudonym_of
from waymask_server.stores.records import Entry
from waymask_server.stores.session import StoreError
from waymask_server.stores.store import Store, open_copy, open_postgres, open_sqlite

__all__ = [
    "Entry",
    "Refusal",
    "Run",
    "Store",
    "StoreError",
    "Tally",
    "open_copy",
    "open_postgres",
    "open_sqlite",
    "pseudonym_of",
]
