"""Sizes as people read them."""


def byte_size(count: float) -> str:
    """In decimal units, such as `950 B`, `1.2 MB` or `340 GB`."""
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return _with_unit(count, unit)
        count /= 1000
    return _with_unit(count, "TB")


def _with_unit(count: float, unit: str) -> str:
    return f"{round(count, 1 if count < 100 else 0):,g} {unit}"
