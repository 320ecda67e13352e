"""The files that a project starts with."""

import gzip
import hashlib
from contextlib import suppress
from pathlib import Path

from dumps_assets.lake.files import write_bytes

_PACKAGE = Path(__file__).parent.parent
TEMPLATES = _PACKAGE / "templates"
SAMPLE = _PACKAGE / "sample"
# SHA-256 of the dagster.yaml that earlier releases wrote.
_EARLIER_INSTANCE_FILES = {
    "f11246db5da751e348e6a180349b3a77bb0f09207a842cb35a44583e9ada66e0",  # 0.2.0
    "ccb81942e61c45a25f23fbaaff220ae20feb7de4e1f8cb70468fbbd273a04721",  # the same with today's queue
}


def _copy_unless_there(template: str, target: Path) -> Path:
    if not target.exists():
        target.write_bytes((TEMPLATES / template).read_bytes())
    return target


def write_instance(project: Path) -> Path:
    """Dagster's home. Its run logs name internal wikis and hosts, so it is private."""
    home = project / "dagster_home"
    home.mkdir(mode=0o700, exist_ok=True)
    return _copy_unless_there("dagster.yaml", home / "dagster.yaml").parent


def upgrade_instance(home: Path) -> None:
    """Replaces an earlier release's dagster.yaml, unless it was edited or cannot be written."""
    file = home / "dagster.yaml"
    with suppress(OSError):
        if hashlib.sha256(file.read_bytes()).hexdigest() in _EARLIER_INSTANCE_FILES:
            write_bytes(file, (TEMPLATES / "dagster.yaml").read_bytes())


def write_workspace(project: Path) -> Path:
    return _copy_unless_there("workspace.yaml", project / "workspace.yaml")


def sample_files() -> dict[str, bytes]:
    """The sample project. Its settings and wiki list are the farm's, followed by the Wikibase wikis'."""
    files = {
        name: b"\n".join(part.read_bytes() for part in sorted(SAMPLE.glob(pattern)))
        for name, pattern in (("dumps.toml", "*.toml"), ("wikis.csv", "*.csv"))
    }
    for path in sorted((SAMPLE / "project").rglob("*.*")):
        name = path.relative_to(SAMPLE / "project").as_posix()
        content = path.read_bytes()
        files[name.removesuffix(".gz")] = gzip.decompress(content) if path.suffix == ".gz" else content
    return files
