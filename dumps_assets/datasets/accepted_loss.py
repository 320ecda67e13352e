"""A loss of rows that a person has accepted. What is derived from those rows is not held for it again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from dumps_assets.lake.manifest import Acceptance, Manifest


@dataclass(frozen=True)
class AcceptedLoss:
    acceptance: Acceptance  # the newest, if there were several
    rows: Mapping[str, int]  # that each input has lost since its baseline
    share: float  # the largest of those falls

    def covering(self, manifest: Manifest) -> Manifest:
        """For a dataset that passes its checks once they allow for the loss. Its findings stay."""
        return replace(manifest, accepted=self.acceptance) if manifest.is_acceptable else manifest


def accepted_loss(inputs: Mapping[str, Manifest]) -> AcceptedLoss | None:
    falls = [
        (name, manifest.accepted, each.before - each.now, each.before)
        for name, manifest in inputs.items()
        for each in manifest.findings
        if manifest.accepted and (each.check, each.level) == ("growth", "error")
        if each.now is not None and each.before is not None and each.now < each.before
    ]
    if not falls:
        return None
    return AcceptedLoss(
        max((acceptance for _, acceptance, _, _ in falls), key=lambda each: each.at),
        {name: rows for name, _, rows, _ in falls},
        max(rows / before for _, _, rows, before in falls),
    )
