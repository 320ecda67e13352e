"""Requests to object storage, through obstore. Its errors become one line that holds no credential."""

import mimetypes
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any

import obstore
from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import ObjectStore, from_url

from dumps_assets.errors import Fault, Transient
from dumps_assets.lake.address import Address
from dumps_assets.lake.bucket import variables
from dumps_assets.lake.store import FileInfo

RETRY_SECONDS = 25  # after so long, no request is sent again

_RETRIES = {
    "max_retries": 12,
    "retry_timeout": timedelta(seconds=RETRY_SECONDS),
    "backoff": {"init_backoff": timedelta(milliseconds=50), "max_backoff": timedelta(seconds=2), "base": 2},
}
_PART_BYTES = 16 * 2**20
_MOST_PARTS = 9000
_STATUS = re.compile(r"status code: (\d{3} [A-Za-z ]+)")
_CODE = re.compile(r"(?:<Code>|\(code: )(\w+)")  # the latter, for one file among many to delete


class Denied(Fault):
    """The store refuses this request to these credentials."""


def client_of(bucket: str, anonymous: bool = False) -> ObjectStore:
    """One for each process and set of variables, so that its connections are kept."""
    values = tuple((name, os.environ.get(name)) for name in os.environ if name.startswith("AWS_"))
    return _client(bucket, anonymous, values)


@cache
def _client(bucket: str, anonymous: bool, _values: object) -> ObjectStore:
    # A large file may take any time, as long as its bytes keep coming.
    client = {"timeout": timedelta(days=1), "read_timeout": timedelta(minutes=2)}
    options: dict[str, Any] = {"client_options": client, "retry_config": _RETRIES}
    if anonymous:
        options["skip_signature"] = True
    if bucket.startswith("s3:"):
        variables.check()
        if url := variables.endpoint():
            options |= {"endpoint": url, "client_options": client | {"allow_http": url.startswith("http://")}}
        if bundle := variables.certificates():
            options["client_options"]["root_certificate"] = bundle
        if not anonymous and not variables.has_key():
            options["credential_provider"] = _other_credentials(bucket)
    return from_url(bucket, **options)


def _other_credentials(bucket: str) -> object:
    """Profiles and roles, which boto3 finds as the AWS command line does."""
    from botocore.exceptions import BotoCoreError
    from obstore.auth.boto3 import Boto3CredentialProvider

    try:
        return Boto3CredentialProvider(ttl=timedelta(minutes=8))
    except (ValueError, BotoCoreError):
        raise no_credentials(bucket) from None


def no_credentials(bucket: str) -> Fault:
    return Fault(
        f"no credentials for {bucket}; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
    )


def failure(verb: str, path: Path, status: str, code: str) -> Fault:
    """From the HTTP status and S3's error code alone, as the rest of a reply may quote a credential."""
    start = f"cannot {verb} {path}"
    if code == "NoSuchBucket":
        return Fault(f"{start}: the bucket does not exist")
    if code and not status:
        status = "403 Forbidden" if code == "AccessDenied" else "500"
    if not status:
        return Transient(f"{start}: the store does not answer; check the network and AWS_ENDPOINT_URL")
    said = f"{start}: the store answers {status.strip()}" + (f" ({code})" if code else "")
    if status.startswith(("401", "403")):
        return Denied(f"{said}; check the credentials in the AWS_* variables, and what they may do")
    if status.startswith(("301", "400")):
        return Fault(f"{said}; check AWS_REGION and AWS_ENDPOINT_URL")
    return (Transient if status.startswith(("5", "408", "409", "429")) else Fault)(said)


@contextmanager
def _explained(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except (AlreadyExistsError, PreconditionError):
        raise
    except (BaseError, FileNotFoundError) as error:
        status, code = (found[1] if (found := each.search(str(error))) else "" for each in (_STATUS, _CODE))
        if isinstance(error, FileNotFoundError) and code != "NoSuchBucket":
            raise FileNotFoundError(2, "No such file", str(path)) from None
        raise failure(verb, path, status, code) from None


def _info(found: Any) -> FileInfo:
    return FileInfo(found["size"], found["last_modified"].timestamp(), found["e_tag"] or "")


def list_deep(folder: Address) -> dict[str, FileInfo]:
    """Every file under a folder, by its path from there."""
    start = len(folder.key) + bool(folder.key)
    with _explained("list", folder):
        found = client_of(folder.bucket).list(folder.key, chunk_size=1000).collect()
    return {name: _info(each) for each in found if (name := each["path"][start:])}


def list_shallow(folder: Address) -> dict[str, FileInfo | None]:
    """What is directly in a folder. A subfolder has None."""
    with _explained("list", folder):
        found = client_of(folder.bucket).list_with_delimiter(folder.key)
    files = {each["path"]: _info(each) for each in found["objects"] if each["path"] != folder.key}
    entries: dict[str, FileInfo | None] = {**files, **dict.fromkeys(found["common_prefixes"])}
    return {key.rpartition("/")[2]: info for key, info in entries.items()}


def first_file(folder: Address, anonymous: bool = False) -> Address | None:
    with _explained("list", folder):
        found = next(client_of(folder.bucket, anonymous).list(folder.key, chunk_size=1), [])
    return Address(folder.bucket) / found[0]["path"] if found else None


def head(path: Address, anonymous: bool = False) -> tuple[FileInfo, dict[str, str]] | None:
    """With the object's metadata."""
    with suppress(FileNotFoundError), _explained("read", path):
        found = client_of(path.bucket, anonymous).get(path.key, options={"head": True})
        return _info(found.meta), dict(found.attributes)
    return None


def get(path: Address) -> tuple[bytes, FileInfo] | None:
    with suppress(FileNotFoundError), _explained("read", path):
        found = client_of(path.bucket).get(path.key)
        info = _info(found.meta)
        return bytes(found.bytes()), info
    return None


def get_range(path: Address, start: int, end: int) -> bytes:
    with _explained("read", path):
        return bytes(client_of(path.bucket).get_range(path.key, start=start, end=end))


def chunks(path: Address) -> Iterator[bytes]:
    with _explained("read", path):
        yield from client_of(path.bucket).get(path.key).stream(min_chunk_size=2**22)


def content_type(path: Path) -> str:
    """So that a browser shows the download site. A compressed dump is never sent as what it holds."""
    kind, packing = mimetypes.guess_type(path.name)
    return kind if kind and not packing else "application/octet-stream"


def put(path: Address, content: bytes | Path, guard: Callable[[], None], **metadata: str) -> str:
    """Gives the object's tag. `guard` is called before every part, and may raise to stop the upload."""
    options: dict[str, Any] = {"attributes": {"Content-Type": content_type(path), **metadata}}
    body: bytes | Iterable[bytes]
    if isinstance(content, Path) and (size := content.stat().st_size) > _PART_BYTES:
        body = _guarded_parts(content, guard)
        options |= {"chunk_size": max(_PART_BYTES, size // _MOST_PARTS), "max_concurrency": 4}
    else:
        body = content.read_bytes() if isinstance(content, Path) else content
        options["use_multipart"] = False
    guard()
    with _explained("write", path):
        return obstore.put(client_of(path.bucket), path.key, body, **options)["e_tag"] or ""


def _guarded_parts(path: Path, guard: Callable[[], None]) -> Iterator[bytes]:
    with path.open("rb") as file:
        while part := file.read(_PART_BYTES):
            yield part
            guard()


def put_over(path: Address, content: bytes, tag: str | None, guard: Callable[[], None]) -> str | None:
    """Write only over the object with this tag, or with None only where there is none.

    Gives the new tag, or None if someone else has written there.
    """
    # Ceph matches a tag only without its quotes, and Amazon takes either form.
    mode: Any = {"e_tag": tag.strip('"') if path.parts[0] == "s3:" else tag} if tag else "create"
    guard()
    try:
        with _explained("write", path):
            return client_of(path.bucket).put(path.key, content, mode=mode)["e_tag"] or ""
    except (AlreadyExistsError, PreconditionError, FileNotFoundError, Transient):
        found = get(path)
    if found and found[0] == content:  # only the answer was lost
        return found[1].tag
    # The request was lost, or this is Ceph, which fails every `If-Match` in a versioned bucket.
    return put(path, content, guard) if (found and found[1].tag) == tag else None


def delete(paths: Sequence[Address]) -> None:
    """Files of one bucket, a thousand in each request."""
    if paths:
        with _explained("delete", paths[0]):
            client_of(paths[0].bucket).delete([path.key for path in paths])
