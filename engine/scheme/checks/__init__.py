"""What a scheme of the right shape can still get wrong."""

from paraph.engine.limits import Limits
from paraph.engine.scheme.checks.activities import check_activity
from paraph.engine.scheme.checks.advice import advise
from paraph.engine.scheme.checks.declarations import check_declarations
from paraph.engine.scheme.checks.review import KnownNames, Review
from paraph.engine.scheme.document import Path
from paraph.engine.scheme.graph import exits, spread
from paraph.engine.scheme.model import Activity, Rule, Scheme

__all__ = ["KnownNames", "Review", "check", "check_rules"]


def check(scheme: Scheme, known: KnownNames | None, limits: Limits) -> Review:
    """Warnings come only with no errors, since an error would cause false ones."""
    review = Review(scheme, known, limits)
    check_declarations(review)
    for name, activity in scheme.activities.items():
        check_activity(review, name, activity)
    if not review.errors:
        _check_order(review)
    if not review.errors:
        review.warnings += advise(review)
    return review


def _check_order(review: Review) -> None:
    """Many tools sort keys. A scheme that then starts at `Approved` would approve everything."""
    activities, initial = review.scheme.activities, review.scheme.initial
    is_sorted = list(activities) in (sorted(activities), sorted(activities, key=str.casefold))
    if not (is_sorted or activities[initial].final):
        return

    def ahead_of(start: str) -> set[str]:
        return spread(start, lambda name: (to for to, _ in exits(activities[name])))

    # What only an edit leads to is not skipped, unless the process is over at once.
    reached = ahead_of(initial) if activities[initial].final else review.depths
    if any(ahead_of(name) == activities.keys() for name in activities if name not in reached):
        review.error(
            ("activities", initial),
            f"A process would start at '{initial}' and skip what leads there. The activities"
            " seem to have been reordered. Put them in the order of the process.",
        )


def check_rules(rules: dict[str, Rule]) -> list[tuple[Path, str]]:
    """Global rules serve any scheme, so they may read any parameter and any step."""
    anywhere = Scheme(name="rules", rules=rules, activities={"Any": Activity()})
    review = Review(anywhere, None, Limits())
    review.names |= {"steps": {}}
    check_declarations(review)
    return review.errors
