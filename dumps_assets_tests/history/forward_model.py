"""A wiki played forwards: it remembers what was true, and leaves the tables that MediaWiki would."""

from collections import defaultdict

from dumps_assets_tests.history.sketch import Sketch, second

NAMES = ["Ada", "Bea Lee", "Cy", "Dov", "Élm"]
TITLES = ["Oak", "Elm", "Talk:Oak", "Saga:_Ash", "Draft:Fir"]
ACTIONS = [
    "signup",
    "rename",
    "rights",
    "block",
    "unblock",
    "edit",
    "edit",
    "move",
    "move_without_redirect",
    "delete",
    "restore",
]


class Model:
    def __init__(self, logs_ids):
        self.logs_ids = logs_ids
        self.wiki = Sketch()
        self.now = 0
        self.accounts = {}  # by name
        self.live = {}  # page id by title
        self.deleted = defaultdict(list)  # page ids by title
        self.pages = 0
        self.edits = []
        self.events = []

    def play(self, action, first, other):
        self.now += 10
        getattr(self, action)(first, other)

    def _happened(self, entity, id, type):
        self.events.append((entity, id, type, self.now))

    def _account(self, number):
        return self.accounts[sorted(self.accounts)[number % len(self.accounts)]] if self.accounts else None

    def signup(self, first, _):
        if (name := NAMES[first]) not in self.accounts:
            id = len(self.accounts) + 1
            self.accounts[name] = {"id": id, "name": name, "at": self.now, "groups": {}, "block": None}
            self.wiki.signup(second(self.now), name, id if self.logs_ids else None)
            self._happened("user", id, "create")

    def rename(self, first, other):
        if (account := self._account(first)) and (new := NAMES[other]) not in self.accounts:
            old, account["name"] = account["name"], new
            self.accounts[new] = self.accounts.pop(old)
            for row in self.wiki.rows["logging"]:
                if row["log_type"] in ("block", "rights", "newusers") and row["log_title"] == old.replace(
                    " ", "_"
                ):
                    row["log_title"] = new.replace(" ", "_")
            self.wiki.rename(second(self.now), old, new)
            self._happened("user", account["id"], "rename")

    def rights(self, first, other):
        if account := self._account(first):
            choices = [
                {},
                {"bot": None},
                {"bot": self.now + 30},
                {"sysop": self.now + 15, "bot": self.now + 45},
            ]
            account["groups"] = choices[other % 4]
            expiries = {group: end and second(end) for group, end in account["groups"].items()}
            self.wiki.rights(second(self.now), account["name"], **expiries)
            self._happened("user", account["id"], "altergroups")

    def block(self, first, other):
        if account := self._account(first):
            account["block"] = self.now + 15 * other + 5
            self.wiki.block(second(self.now), account["name"], f"{15 * other + 5} seconds", "nocreate")
            self._happened("user", account["id"], "alterblocks")

    def unblock(self, first, _):
        if account := self._account(first):
            account["block"] = None
            self.wiki.log(second(self.now), "block/unblock", f"User:{account['name']}")
            self._happened("user", account["id"], "alterblocks")

    def _revise(self, title, author):
        account = self._account(author) or {}
        groups = sorted(
            group for group, end in account.get("groups", {}).items() if not end or end > self.now
        )
        blocks = ["nocreate"] if (account.get("block") or 0) > self.now else []
        who = (account["name"], groups, blocks) if account else (None, None, None)
        self.edits.append((self.live[title], self.now, account.get("id"), title, *who))

    def _new_page(self, title):
        self.pages += 1
        self.live[title] = self.pages
        self._happened("page", self.pages, "create")

    def edit(self, first, other):
        if (title := TITLES[first]) not in self.live:
            self._new_page(title)
            if self.logs_ids:
                self.wiki.create(second(self.now), title, self.pages)
                self._happened("page", self.pages, "create-page")
        self._revise(title, other)

    def move(self, first, other, redirect=True):
        old, new = TITLES[first], TITLES[other]
        if old in self.live and old != new:
            self.delete(other, first)
            page = self.live[new] = self.live.pop(old)
            self.wiki.move(second(self.now), old, new, page if self.logs_ids else 0)
            self._happened("page", page, "move")
            self._revise(new, first)
            if redirect:
                self._new_page(old)
                self._revise(old, first)
            if not self.logs_ids:
                # Else its last revision and the delete that made room for it would share a second.
                self.now += 1
                self._revise(new, first)

    def move_without_redirect(self, first, other):
        self.move(first, other, redirect=False)

    def delete(self, first, _):
        if page := self.live.pop(title := TITLES[first], None):
            self.deleted[title].append(page)
            self.wiki.delete(second(self.now), title, page if self.logs_ids else 0)
            self._happened("page", page, "delete")

    def restore(self, first, _):
        # A restore kept no id before the log had ids.
        if self.logs_ids and (title := TITLES[first]) not in self.live and self.deleted[title]:
            page = self.live[title] = self.deleted[title].pop()
            self.wiki.restore(second(self.now), title, page)
            self._happened("page", page, "restore")

    def snapshot(self):
        for name, account in self.accounts.items():
            self.wiki.user(account["id"], name, second(account["at"]))
        for title, page in self.live.items():
            self.wiki.page(page, title)
        archive = {page: title for title, pages in self.deleted.items() for page in pages}
        for page, at, author, *_ in self.edits:
            self.wiki.edit(page, second(at), author, archived=archive.get(page))
        return self.wiki
