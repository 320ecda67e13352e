"""Bar charts, as one SVG path each."""

from collections.abc import Sequence
from dataclasses import dataclass

_MOST_TICKS = 6
_BARS_WITH_GAPS = 120


@dataclass(frozen=True)
class Chart:
    """Bar n spans x = n to n + 1, and y runs from 0 at the top to 100."""

    labels: Sequence[str]  # months
    values: Sequence[int]

    @property
    def top(self) -> int:
        """A round figure that no bar exceeds, and whose half is whole."""
        most = max([2, *self.values])
        unit = 10 ** (len(str(most)) - 1)
        return next(int(step * unit) for step in (1, 2, 3, 4, 6, 8, 10) if most <= step * unit != 3)

    @property
    def path(self) -> str:
        return bars(self.values, self.top)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Where each label is centred, in percent. Long charts name years."""
        count = len(self.labels)
        named = list(enumerate(self.labels))
        if count > 24:
            named = [(number, label[:4]) for number, label in named if label.endswith("-01")]
        step = -(-len(named) // _MOST_TICKS)
        return [(round(100 * (number + 0.5) / count, 2), label) for number, label in named[::-step]]


def bars(values: Sequence[int], top: int) -> str:
    """A value that is not zero is always visible."""
    gap = 0.1 if len(values) <= _BARS_WITH_GAPS else 0
    return "".join(
        f"M{number + gap:g} 100v-{max(1, round(100 * value / top))}h{1 - 2 * gap:g}V100"
        for number, value in enumerate(values)
        if value
    )
