"""A store like a bucket: flat names, and no rename, symlink or file lock. It can die at any change."""

from contextlib import ExitStack
from functools import partial
from itertools import count

from dumps_assets.lake.layout import Lake
from dumps_assets.lake.store import FileInfo, Store

_TAGS = count()


class Killed(BaseException):
    """No handler of the product catches it."""


class MemoryStore(Store):
    def __init__(self, downloads, objects=()):
        self.downloads, self.objects, self.leases = downloads, dict(objects), set()
        self.changes, self.dies_at = 0, None
        downloads.mkdir(exist_ok=True)

    def install(self, monkeypatch):
        """Make it the store of all settings that are loaded from now on."""
        monkeypatch.setattr("dumps_assets.settings.model.Lake", partial(Lake, store=self))
        return self

    def contents(self):
        return {path: content for path, (content, _) in self.objects.items()}

    def _change(self):
        """Once dead it stays so, as no `finally` block outlives a real kill."""
        self.changes += 1
        if self.dies_at is not None and self.changes >= self.dies_at:
            raise Killed

    def _put(self, path, content):
        self.objects[str(path)] = content, str(next(_TAGS))

    def _take(self, path):
        """Remove the objects at or under a path, and give them by the rest of their names."""
        name = str(path)
        found = [key for key in self.objects if key == name or key.startswith(name + "/")]
        return {key[len(name) :]: self.objects.pop(key)[0] for key in found}

    def info(self, path):
        content, tag = self.objects.get(str(path), (None, ""))
        return None if content is None else FileInfo(len(content), 4e9, tag)

    def names(self, folder):
        prefix = f"{folder}/"
        return sorted(
            {key[len(prefix) :].partition("/")[0] for key in self.objects if key.startswith(prefix)}
        )

    def read(self, path):
        return self.objects.get(str(path), [None])[0]

    def fetch(self, path):
        local = self.downloads / (info.tag if (info := self.info(path)) else "absent") / path.name
        if info and not local.exists():
            local.parent.mkdir()
            local.write_bytes(self.read(path))
        return local

    def write(self, path, content):
        self._change()
        self._put(path, content)

    def upload(self, local, folder):
        for path in sorted(local.iterdir()):
            self.write(folder / path.name, path.read_bytes())
            path.unlink()
        local.rmdir()

    def move(self, source, target, may_stay=False):
        self._change()
        moved = self._take(source)
        assert moved, f"{source} is missing"
        self._take(target)
        for rest, content in moved.items():
            self._put(f"{target}{rest}", content)

    def delete(self, path):
        if self.info(path) or self.names(path):
            self._change()
            self._take(path)

    def alias(self, path, target):
        self.write(path, self.read(target))

    def is_alias(self, path, target):
        return self.read(path) == self.read(target)

    def try_lock(self, path):
        if path in self.leases:
            return None
        self.leases.add(path)
        lease = ExitStack()
        lease.callback(self.leases.remove, path)
        return lease
