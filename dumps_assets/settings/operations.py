"""The `[schedules]` and `[mail]` tables of the settings."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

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
