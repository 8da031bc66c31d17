"""What error to expect, from generated or public data only: it costs no ε."""

PEOPLE_PER_ZONE = 75


def zones_for(participants: int, epsilon: float, epochs: int = 1) -> int:
    """How many zones a study can fill. `epsilon` is the whole study's."""
    return max(2, round(participants * min(epsilon / epochs, 2) / PEOPLE_PER_ZONE))
