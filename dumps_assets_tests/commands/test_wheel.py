"""The package as users install it, away from the checkout."""

import json
import shutil
import subprocess
import sys
import zipfile

from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER, canaries_in


def test_the_wheel_takes_the_sample_through_both_months_without_java(tmp_path):
    checkout, source, site = FARM.parents[2], tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        checkout / "dumps_assets", source / "dumps_assets", ignore=shutil.ignore_patterns("__pycache__")
    )
    files = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(checkout / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"],
        cwd=source,
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert files <= set(wheel.namelist())
        wheel.extractall(site)

    def command(*arguments):
        environment = {"PYTHONPATH": str(site), "PATH": "", "HOME": str(tmp_path)}
        result = subprocess.run(
            [sys.executable, "-m", "dumps_assets", *arguments],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    command("init", ".", "--sample")
    # One group, as each costs a start of Dagster.
    wikis = [
        line.split(",")[0] for line in (tmp_path / "wikis.csv").read_text().splitlines() if line[:1].isalpha()
    ]
    (tmp_path / "wikis.csv").write_text("".join(f"{wiki},all\n" for wiki in wikis))
    for month in (OCTOBER, NOVEMBER):
        command("run", "--quiet", "--snapshot", month)
    status = json.loads(command("status", "--json"))
    assert (status["complete"], len(status["wikis"])) == (True, 7)
    assert (tmp_path / "dumps" / "wikibase" / "commonswiki" / "latest-mediainfo.ttl.gz").exists()
    manifests = (json.loads(path.read_text()) for path in (tmp_path / "lake").rglob("_manifest.json"))
    assert [found for each in manifests for found in each["findings"] if found["level"] != "ok"] == []
    assert canaries_in(tmp_path / "lake", "canaries.txt") == []
