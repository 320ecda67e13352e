"""The `[schedules]`, `[dagster]`, `[mail]` and `[webhook]` tables of the settings."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from dumps_assets.settings.wiki import Section

# An empty one turns its schedule off.
Cron = Annotated[str, Field(pattern=r"^((\S+ +){4}\S+)?$")]
MailAddress = Annotated[str, Field(pattern=r"^[^\r\n@]+@[^\r\n@]+$")]


class Schedules(Section):
    """In UTC."""

    snapshot: Cron = "0 3 1 * *"
    private_snapshot: Cron = "0 3 2 * *"
    rdf: Cron = "0 4 1 * *"
    reconciliation: Cron = "0 3 8 * *"
    recent_reconciliation: Cron = "0 12 * * *"
    takedown: Cron = "0 11 * * *"
    housekeeping: Cron = "0 2 * * *"


class Dagster(Section):
    key_prefix: str = ""
    grace_days: int = Field(7, ge=1, le=365)

    @field_validator("key_prefix")
    @classmethod
    def _is_a_name(cls, prefix: str) -> str:
        return checked_prefix(prefix)


def checked_prefix(prefix: str) -> str:
    if not re.fullmatch(r"([A-Za-z]\w*(/\w+)*)?", prefix, re.ASCII):
        raise ValueError('write letters, digits and underscores, as in "wikis" or "raw/wikis"')
    return prefix


class Webhook(Section):
    url_file: str
    field: str = Field("text", min_length=1)
    max_characters: int = Field(3500, ge=200)

    @field_validator("url_file")
    @classmethod
    def _is_no_address(cls, name: str) -> str:
        if "://" in name:
            raise ValueError("the address is a secret: write it in a file, and name that file here")
        return name


class Mail(Section):
    to: Annotated[
        tuple[MailAddress, ...],
        BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
        Field(min_length=1),
    ]
    sender: MailAddress = "dumps-assets@localhost"
    host: str = "localhost"
    port: int = Field(25, ge=1, le=65535)
    security: Literal["none", "starttls", "tls"] = "none"
    user: str | None = None
    password_file: str | None = None

    @model_validator(mode="after")
    def _no_password_in_the_clear(self) -> Self:
        if self.user and self.security == "none":
            raise ValueError('a login needs security = "starttls" or "tls"')
        return self
