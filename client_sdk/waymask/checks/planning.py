"""From a chain and a person's wishes to a policy."""

from collections.abc import Callable, Iterable

from waymask.checks.adaptive import Adaptive
from waymask.checks.packing import unpack
from waymask.checks.policy import Policy
from waymask.checks.probabilistic import Probabilistic
from waymask.checks.secrets import Secrets
from waymask.checks.simulatable import Simulatable
from waymask.errors import InputError
from waymask.model import Chain


def _hybrid(chain: Chain, secrets: Secrets) -> Policy:
    """Whichever of MaskIt's two checks releases more in a week."""
    rivals: list[Probabilistic | Simulatable] = [Probabilistic(chain, secrets), Simulatable(chain, secrets)]
    return max(rivals, key=lambda policy: sum(map(policy.expected_share, range(7))))


_PLANNERS: dict[str, Callable[..., Policy]] = {
    "adaptive": Adaptive,
    "hybrid": _hybrid,
    "probabilistic": Probabilistic,
    "simulatable": Simulatable,
}
CHECKS = tuple(_PLANNERS)


def plan(
    chain: Chain,
    hidden: Iterable[int | Iterable[int]] = (),
    withheld: Iterable[int] = (),
    delta: float = 0.1,
    check: str = "adaptive",
) -> Policy:
    """A policy under which no output adds more than `delta` to the chance of a `hidden` context in any slot.

    An entry of `hidden` may list several contexts that count as a visit to one place. Hidden and `withheld`
    contexts are never released.
    """
    if check not in CHECKS:
        raise InputError(f"there is no check {check!r}; choose from {', '.join(CHECKS)}")
    return _PLANNERS[check](chain, Secrets.of(chain.contexts, hidden, withheld, delta))


def load_policy(data: bytes) -> Policy:
    """The inverse of `Policy.to_bytes`."""
    stored = unpack(data)
    chain = Chain.from_map(stored["chain"])
    return _PLANNERS[stored["check"]](
        chain, Secrets.of(chain.contexts, **stored["secrets"]), **stored["planned"]
    )
