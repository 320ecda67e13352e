"""The growth check that all dumps share."""

from dumps_assets.lake.manifest import Finding


def compared(name: str, new: int, old: int, max_shrink: float, max_growth: float, slack: int) -> Finding:
    """A change within the two shares passes, and so does one of at most `slack`."""
    change = (new - old) / max(old, 1)
    wrong = abs(new - old) > slack and not -max_shrink <= change <= max_growth
    allowed = f"; -{max_shrink:.0%} to +{max_growth:.0%} is allowed" if wrong else ""
    message = f"{name}: {old:,} to {new:,} ({change:+.1%}){allowed}"
    return Finding("growth", "error" if wrong else "ok", message, new, old, acceptable=True)
