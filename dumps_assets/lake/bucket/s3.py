"""What S3 has beyond obstore's common interface: old versions, unfinished uploads and large copies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import boto3
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ProfileNotFound

from dumps_assets.errors import Fault
from dumps_assets.lake.address import Address
from dumps_assets.lake.bucket import client, variables

# Servers other than Amazon's often refuse the newer checksums.
_CONFIG = Config(
    retries={"mode": "standard", "max_attempts": 8},
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_COPYING = TransferConfig(multipart_threshold=2**30, multipart_chunksize=2**29, max_concurrency=4)


class Upload(NamedTuple):
    path: Address
    id: str
    began: datetime


@contextmanager
def _explained(verb: str, path: Address) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        status = str(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", ""))
        raise client.failure(verb, path, status, error.response.get("Error", {}).get("Code", "")) from None
    except ProfileNotFound:
        raise Fault("AWS_PROFILE names a profile that does not exist") from None
    except NoCredentialsError:
        raise client.no_credentials(path.bucket) from None
    except BotoCoreError:
        raise client.failure(verb, path, "", "") from None


def _under(root: Address) -> dict[str, Any]:
    return {"Bucket": root.parts[1], "Prefix": f"{root.key}/" if root.key else ""}


def _object(path: Address) -> Any:
    return {"Bucket": path.parts[1], "Key": path.key}


class S3:
    @cached_property
    def _api(self) -> Any:
        variables.check()
        session = boto3.Session(region_name=variables.region())  # by itself, boto3 ignores AWS_REGION
        return session.client("s3", endpoint_url=variables.endpoint(), config=_CONFIG)

    def copy(self, source: Address, target: Address, guard: Callable[[], None], **metadata: str) -> None:
        """Within the server, between any two buckets, and of any size."""
        extra = {
            "Metadata": metadata,
            "MetadataDirective": "REPLACE",
            "ContentType": client.content_type(target),
        }
        guard()
        with _explained("write", target):
            self._api.copy(
                _object(source),
                **_object(target),
                ExtraArgs=extra,
                Callback=lambda _: guard(),
                Config=_COPYING,
            )

    def uploads(self, root: Address) -> list[Upload]:
        with _explained("list the unfinished uploads in", root):
            return [
                Upload(Address(root.bucket) / each["Key"], each["UploadId"], each["Initiated"])
                for page in self._api.get_paginator("list_multipart_uploads").paginate(**_under(root))
                for each in page.get("Uploads", ())
            ]

    def abort(self, upload: Upload) -> None:
        with _explained("remove the unfinished upload of", upload.path):
            try:
                self._api.abort_multipart_upload(**_object(upload.path), UploadId=upload.id)
            except self._api.exceptions.NoSuchUpload:
                return  # it has ended meanwhile

    def keeps_versions(self, root: Address) -> bool:
        """Also if versioning is suspended, as the old versions then stay."""
        with _explained("learn whether old versions are kept in", root):
            return "Status" in self._api.get_bucket_versioning(Bucket=root.parts[1])

    def erase_versions(self, root: Address, matches: Callable[[str], bool]) -> None:
        """Of the files whose path from the root matches. What readers see does not change."""
        if not self.keeps_versions(root):
            return
        start = len(_under(root)["Prefix"])
        old: list[Any] = []
        markers: list[Any] = []
        with _explained("list the old versions in", root):
            for page in self._api.get_paginator("list_object_versions").paginate(**_under(root)):
                old += [
                    each
                    for each in page.get("Versions", ())
                    if not each["IsLatest"] and matches(each["Key"][start:])
                ]
                markers += [each for each in page.get("DeleteMarkers", ()) if matches(each["Key"][start:])]
        # The marker of a deleted file goes last: without it, an old version would be the file again.
        for versions in map(iter, (old, markers)):
            while named := [
                {"Key": each["Key"], "VersionId": each["VersionId"]} for each in islice(versions, 1000)
            ]:
                with _explained("erase the old versions in", root):
                    reply = self._api.delete_objects(
                        Bucket=root.parts[1], Delete={"Objects": named, "Quiet": True}
                    )
                if errors := reply.get("Errors"):
                    raise Fault(
                        f"cannot erase old versions in {root}: the store answers {errors[0].get('Code')}; "
                        "allow s3:DeleteObjectVersion, and lift any object lock"
                    )
