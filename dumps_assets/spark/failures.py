"""Spark's errors, as one line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JError, Py4JJavaError, Py4JNetworkError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException

from dumps_assets.errors import Fault

_PYTHON_CAUSE = re.compile(r"^(?:\w+\.)*(\w+(?:Error|Fault|Exception)|Fault): (.+)", re.MULTILINE)
_LONGEST = 500


@contextmanager
def explained(doing: str) -> Iterator[None]:
    try:
        yield
    except (Py4JNetworkError, ConnectionError):
        raise Fault(
            f"{doing}: the driver's JVM has ended; see spark.log, or raise spark.driver.memory"
        ) from None
    except (Py4JError, PySparkException) as error:
        text = str(error).strip()
        if isinstance(error, Py4JJavaError):
            text = text.partition("\n: ")[2] or text
        _, _, traceback = text.partition("Traceback (most recent call last)")
        cause = _PYTHON_CAUSE.search(traceback)
        line = cause[0].removeprefix("dumps_assets.errors.Fault: ") if cause else text.partition("\n")[0]
        raise Fault(f"{doing}: {line[:_LONGEST]}") from None
