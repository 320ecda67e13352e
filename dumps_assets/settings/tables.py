"""`[tables.NAME]`: a table of the user's own, such as an extension's."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, field_validator, model_validator

from dumps_assets.errors import suggestion
from dumps_assets.settings.wiki import Section

ColumnType = Literal["bigint", "int", "string", "boolean", "double", "float", "binary"]
Referent = Literal["page", "revision", "actor", "user", "namespace", "title"]
INTEGERS = ("bigint", "int")


def _table_name(name: str) -> str:
    if not re.fullmatch("[a-z][a-z0-9_]{0,63}", name):
        raise ValueError("write the table's name without its prefix, in lower case, digits and underscores")
    return name


TableName = Annotated[str, AfterValidator(_table_name)]


class TableSettings(Section):
    key: tuple[str, ...] = Field(min_length=1)
    columns: dict[str, ColumnType] = Field(min_length=1)
    public: StrictBool = False
    refers_to: dict[str, Referent] = Field(default_factory=dict)
    description: str = "One row for each row of the wiki's own table."

    @field_validator("key", mode="before")
    @classmethod
    def _a_list(cls, raw: Any) -> Any:
        if not isinstance(raw, list | tuple):
            raise ValueError('write a list, such as ["id"]')
        return raw

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        lowered = [name.lower() for name in self.columns]
        for name in self.columns:
            if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
                raise ValueError(f"columns: {name!r} is no name; write letters, digits and underscores")
            if lowered.count(name.lower()) > 1:
                raise ValueError(f"columns: {name} is listed twice")
        for setting, names in (("key", self.key), ("refers_to", self.refers_to)):
            for name in set(names).difference(self.columns):
                raise ValueError(f"{setting}: {name} is not in columns{suggestion(name, self.columns)}")
        if len(set(self.key)) < len(self.key):
            raise ValueError("key: a column is listed twice")
        if self.columns[self.key[0]] not in (*INTEGERS, "string", "binary"):
            raise ValueError(f"key: its first column, {self.key[0]}, must be an integer or text")
        for name, referent in self.refers_to.items():
            if self.columns[name] not in (kinds := ("string",) if referent == "title" else INTEGERS):
                raise ValueError(f"refers_to: {name} names a {referent}, so its type is {' or '.join(kinds)}")
        referents = list(self.refers_to.values())
        if (referents.count("namespace"), referents.count("title")) not in ((0, 0), (1, 1)):
            raise ValueError("refers_to: one namespace and one title go together")
        return self
