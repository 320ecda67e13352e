"""A generated wiki for the history benchmark, as the lake's tables.

Per 100 revisions it has 10 pages, 2 accounts, 3 addresses, 15 log rows and about 6 reverts. One bot
makes a fifth of the edits, and one edit in 200 resets the sandbox to the same text.
"""

from pathlib import Path

import duckdb

from dumps_assets.history.columns import INPUTS

SCRIPT = Path(__file__).with_suffix(".sql").read_text()


def generate(
    folder: Path, revisions: int, seed: int = 1, more_log_rows: str = "", busy_sandbox: bool = False
) -> dict[str, Path]:
    """Write each table that history reads, and `namespace_mapping`, as one Parquet file.

    `more_log_rows` is a further `UNION ALL SELECT` for the script's log entries. A `busy_sandbox` gets a fifth
    of the edits.
    """
    folder.mkdir(parents=True, exist_ok=True)
    paths = {table: folder / f"{table}.parquet" for table in (*INPUTS, "namespace_mapping")}
    with duckdb.connect(config={"temp_directory": str(folder / "spill")}) as database:
        database.execute("SET enable_progress_bar = false")
        script = SCRIPT.replace("$more_log_rows", more_log_rows).replace("$busy_sandbox", str(busy_sandbox))
        database.execute(script.replace("$revisions", f"{revisions}::BIGINT").replace("$seed", str(seed)))
        for table, path in paths.items():
            columns = ", ".join(
                f"CAST({name} AS {type}) AS {name}" for name, type in INPUTS.get(table, {}).items()
            )
            database.sql(f'SELECT {columns or "*"} FROM "{table}"').write_parquet(
                str(path), compression="zstd"
            )
    return paths
