"""Statistical disclosure control on any table. Nothing here is differentially private.

The names below are imported when first used, so that a command loads only the libraries that it needs.
"""

import importlib
from typing import Any

_NAMES = {
    "microdata.records": ["DisclosureWarning"],
    "risk.summary": ["measure_risk"],
    "risk.models": ["FitError", "fit_model"],
    "risk.population": ["estimate_population", "nonparametric_uniques"],
    "risk.per_record": ["suda", "uniqueness"],
    "protection.release": ["Release"],
    "protection.verify": ["GuaranteeError"],
    "protection.mondrian": ["anonymize"],
    "protection.recoding": ["recode"],
    "protection.suppression": ["suppress"],
    "protection.microaggregation": ["microaggregate"],
    "protection.numeric": ["add_noise", "top_code"],
    "protection.subsampling": ["subsample"],
    "protection.pram": ["pram"],
    "protection.pram_design": ["PramDesign", "estimate_distribution"],
    "protection.local_recoding": ["recode_locally"],
    "protection.swapping": ["swap"],
    "protection.segments": ["segment"],
    "reports": ["write_report"],
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
