"""What error to expect, from generated or public data only: it costs no ε."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    pass

PEOPLE_PER_ZONE = 75
MAX_PARTICIPANTS = 1_000_000
MAX_ZONES = 1024
SHARE_HIDING_A_PLACE = 0.3
_BLOCK_DAYS = 100_000


def zones_for(participants: int, epsilon: float, epochs: int = 1) -> int:
    """How many zones a study can fill. `epsilon` is the whole study's."""
    return max(2, round(participants * min(epsilon / epochs, 2) / PEOPLE_PER_ZONE))
