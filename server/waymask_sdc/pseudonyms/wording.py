"""The wording of each figure, for the terminal and the page alike."""

from collections.abc import Sequence
from typing import Any

from waymask_sdc.microdata.columns import Floats
from waymask_sdc.pseudonyms.linkage import SHARES, Linkage
from waymask_sdc.pseudonyms.regression import LogisticFit, fit_logistic
from waymask_sdc.pseudonyms.renaming import Pseudonymized
from waymask_sdc.pseudonyms.unicity import MOST_POINTS, points_needed
from waymask_sdc.pseudonyms.utility import Utility

NOT_ANONYMOUS = (
    "Pseudonymous is not anonymous: the rows themselves can give people away, whatever the rotation."
)
ONLY_A_FLOOR = "These attacks can show that a release is unsafe. A low rate does not show that it is safe."
TWO_RATES = (
    "The rate per pseudonym is the share of pseudonyms given to the right person. The contest's rate "
    "(PWSCUP 2017) counts a person only if every period is right, so it can fall with rotation while just as "
    "much is exposed."
)


def rate(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def needed(singled_out: Floats) -> str:
    return str(points_needed(singled_out) or f"over {MOST_POINTS}")


def odds(fit: LogisticFit | None) -> str:
    return "no fit" if fit is None else "{:.2f} ({:.2f} to {:.2f})".format(fit.odds_ratio, *fit.interval)


def fit_of(linkage: Linkage, share: float = SHARES[0]) -> LogisticFit | None:
    return fit_logistic(linkage.pseudonyms_each, linkage.strongest(share).wholly)


def items_kept(utility: Utility) -> dict[str, float]:
    shares = {"Item similarity kept": utility.item_similarity_kept, "Top items kept": utility.top_items_kept}
    return {name: share for name, share in shares.items() if share is not None}


def utility_figures(utility: Utility) -> dict[str, str]:
    return {
        **{name: rate(share) for name, share in items_kept(utility).items()},
        "Date shift in days": f"{utility.date_shift_days:.1f}",
        **{f"Shift of {name}": rate(shift) for name, shift in utility.amount_shift.items()},
        "Rows deleted": rate(utility.rows_deleted),
    }


def release_figures(result: Pseudonymized) -> dict[str, str]:
    return {
        "People": f"{result.mapping['person'].n_unique():,}",
        "Pseudonyms": f"{result.mapping.height:,}",
        "Rotation": str(result.rotation),
        "Rows that single a pseudonym out": rate(result.unique_rows),
        **utility_figures(result.utility),
    }


def linkage_figures(linkage: Linkage) -> dict[str, str]:
    return {
        "People": f"{len(linkage.pseudonyms_each):,}",
        "Pseudonyms": f"{len(linkage.owners):,}",
        "Linked by a blind guess": rate(linkage.chance),
        "Followed into the next period": rate(linkage.followed),
        "Known points that single out 95%": needed(linkage.singled_out[linkage.columns]),
        "Odds ratio for one more pseudonym": odds(fit_of(linkage)),
    }


def setting(linkage: Linkage) -> str:
    known = f"The attacker knows {', '.join(linkage.columns)}."
    return f"Rotation: {linkage.rotation}. {known}{sampling(linkage)}"


def sampling(linkage: Linkage) -> str:
    sought = len(linkage.pseudonyms_each)
    text = f" The rates are for a random {sought:,} of the {linkage.crowd:,} people, sought among them all."
    return text if sought < linkage.crowd else ""


def attack_rows(linkage: Linkage) -> list[Sequence[str]]:
    """A header, and the strongest join and the strongest similarity for each share."""
    rows: list[Sequence[str]] = [["Attack", "Rows held", "Per pseudonym", "Contest's rate"]]
    for joins in (True, False):
        for best in (linkage.strongest(share, joins) for share in SHARES):
            name = f"Join on {', '.join(best.columns)}" if joins else "Similarity"
            rows.append([name, f"{best.share:.0%}", rate(best.per_pseudonym), rate(best.contest_rate)])
    return rows


def linkage_data(linkage: Linkage) -> dict[str, Any]:
    fit = fit_of(linkage)
    return {
        "rotation": str(linkage.rotation),
        "people": len(linkage.pseudonyms_each),
        "pseudonyms": len(linkage.owners),
        "chance": linkage.chance,
        "followed": linkage.followed,
        "odds_ratio": fit and fit.odds_ratio,
        "attacks": [
            {
                name: getattr(one, name)
                for name in ("method", "columns", "share", "per_pseudonym", "contest_rate")
            }
            for one in linkage.attacks
        ],
        "singled_out": [
            {"columns": names, "shares": shares.tolist()} for names, shares in linkage.singled_out.items()
        ],
    }
