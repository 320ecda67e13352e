"""A real S3 server on loopback: Ceph's gateway, with one monitor and one disk in memory."""

import configparser
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import boto3
from botocore.config import Config
from obstore.store import S3Store

from dumps_assets.lake.files import remove, write_bytes
from dumps_assets_tests.support.mariadb import free_port

KEY, SECRET = "LAKEKEY4TESTS", "not-in-any-log-7f3a"
STAYS_LOCAL = ("_work", "_logs", "_locks", "_reuse", "_revisions", "_outbox")
_FOLDERS = {"lake": "lake", "dumps": "dumps", "private_lake": "private"}


class Ceph:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ceph"))  # short, as it holds sockets
        self.port, self.processes = free_port(), []
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()
        shutil.rmtree(self.folder)

    def _start(self):
        monitor = f"v2:127.0.0.1:{free_port()}"
        self._configure(monitor)
        self._run("ceph-mon", "--mkfs", "-i", "a", "--public-addr", monitor)
        self._serve("ceph-mon", "-i", "a", "--public-addr", monitor)
        self._run("ceph", "osd", "create")
        self._run("ceph-osd", "--mkfs", "-i", "0")
        self._serve("ceph-osd", "-i", "0")
        account = ["--uid", "lake", "--display-name", "lake", "--access-key", KEY, "--secret", SECRET]
        self._run("radosgw-admin", "user", "create", *account)
        self._serve("radosgw")
        deadline = time.monotonic() + 180
        while time.monotonic() < deadline and all(each.poll() is None for each in self.processes):
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.1)
        raise AssertionError(f"Ceph did not start: {(self.folder / 'log').read_text()[-2000:]}")

    def _configure(self, monitor):
        config = configparser.ConfigParser()
        config["global"] = {
            "fsid": uuid.uuid4(),
            "mon_host": monitor,
            **dict.fromkeys(("public_addr", "cluster_addr"), "127.0.0.1"),
            **{f"auth_{party}_required": "none" for party in ("cluster", "service", "client")},
            "ms_mon_client_mode": "crc",
            "ms_bind_msgr1": False,
            **dict.fromkeys(("run_dir", "rgw_data", "crash_dir"), self.folder),
            **dict.fromkeys(("log_file", "mon_cluster_log_file"), self.folder / "log"),
            **{f"{daemon}_data": self.folder / daemon for daemon in ("mon", "osd")},
            "mon_data_avail_crit": 1,
            "paxos_propose_interval": 0.02,  # each new pool waits for several of these
            "paxos_min_wait": 0.01,
            "osd_objectstore": "memstore",
            "memstore_device_bytes": 8 * 2**30,
            "osd_op_queue": "wpq",
            "osd_crush_chooseleaf_type": 0,
            **{f"osd_pool_default_{name}": 1 for name in ("size", "pg_num")},
            "rgw_frontends": f"beast endpoint=127.0.0.1:{self.port} tcp_nodelay=1",
            "rgw_override_bucket_index_max_shards": 1,
            "rgw_thread_pool_size": 16,
            **{f"debug_{part}": "0/0" for part in ("rgw", "osd", "ms", "rgw_access")},
        }
        with (self.folder / "ceph.conf").open("w") as file:
            config.write(file)
        for daemon in ("mon", "osd"):
            (self.folder / daemon).mkdir()

    def _options(self):
        return {"env": os.environ | {"CEPH_CONF": str(self.folder / "ceph.conf")}, "cwd": self.folder}

    def _run(self, *command):
        done = subprocess.run(command, capture_output=True, text=True, timeout=180, **self._options())
        assert done.returncode == 0, done.stderr

    def _serve(self, *command):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.processes.append(subprocess.Popen([*command, "-f"], **quiet, **self._options()))

    def variables(self, port=None):
        """With these, no client looks for credentials or a server anywhere else."""
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port or self.port}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @cached_property
    def api(self):
        config = Config(request_checksum_calculation="when_required")
        session = boto3.Session(KEY, SECRET, region_name="us-east-1")
        return session.client("s3", endpoint_url=f"http://127.0.0.1:{self.port}", config=config)

    def bucket(self):
        self.api.create_bucket(Bucket=(name := f"b{uuid.uuid4().hex[:12]}"))
        return name

    def paths(self):
        """The `[paths]` of a project with two new buckets."""
        public, private = self.bucket(), self.bucket()
        return {
            "lake": f"s3://{public}/lake",
            "dumps": f"s3://{public}/dumps",
            "private_lake": f"s3://{private}/private",
        }

    def move_in(self, project):
        """Copy a project's local lake to new buckets as docs/deployment.md says, and point the project there."""
        project.config["paths"] = project.config.get("paths", {}) | (paths := self.paths())
        for setting, name in _FOLDERS.items():
            bucket, _, prefix = paths[setting].removeprefix("s3://").partition("/")
            for file in (project.folder / name).rglob("*"):
                key = file.relative_to(project.folder / name)
                if file.is_file() and key.parts[0] not in STAYS_LOCAL:
                    self.api.put_object(Bucket=bucket, Key=f"{prefix}/{key}", Body=file.read_bytes())
            for path in (project.folder / name).glob("*"):
                if path.name not in STAYS_LOCAL:
                    remove(path)

    def download(self, project, folder):
        """A local copy of what the project has in buckets, under the usual names."""
        remove(folder)
        for setting, name in _FOLDERS.items():
            if (url := project.config["paths"].get(setting, "")).startswith("s3://"):
                bucket, _, prefix = url.removeprefix("s3://").partition("/")
                store = S3Store(
                    bucket,
                    prefix=prefix,
                    endpoint=self.api.meta.endpoint_url,
                    client_options={"allow_http": True},
                )
                for each in store.list().collect():
                    write_bytes(folder / name / each["path"], bytes(store.get(each["path"]).bytes()))
        return folder

    def keys(self, url):
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        pages = self.api.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return [each["Key"] for page in pages for each in page.get("Contents", ())]
