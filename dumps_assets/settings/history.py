"""The `[history]` table of the settings: how a month's history is judged against the one before."""

from pydantic import ConfigDict, Field

from dumps_assets.settings.wiki import Section


class HistorySettings(Section):
    """Thresholds of the history checks. Growth is (new - previous) / previous."""

    model_config = ConfigDict(allow_inf_nan=False)

    lower_bound: float = Field(-0.01, ge=-1, le=0, description="The least growth that a count may show.")
    upper_bound: float = Field(1.0, ge=0, description="The most growth that a count may show.")
    variability_bound: float = Field(
        1.0, ge=0, description="How far the rows of redirect pages may grow or fall."
    )
    wrong_row_ratio: float = Field(
        0.05, ge=0, le=1, description="The share of wrong groups above which the wikis that have one fail."
    )
    top_wikis: int | None = Field(
        None, ge=1, description="Compare growth for only this many of a wiki group's largest wikis."
    )
    minimum_base: int = Field(
        100, ge=0, description="Under this previous value, only a fall in a row count is judged."
    )
    minimum_fall: int = Field(
        10, ge=0, description="A change of fewer rows than this is no loss and no rise."
    )
    past_rise: float = Field(
        0.01, ge=0, description="The rise of rows dated in earlier months above which a check warns."
    )
    error_rise: float = Field(
        0.01, ge=0, description="Extra errors for each log row added since, above which a check warns."
    )
    statistics_drift: float = Field(
        0.1, ge=0, description="The distance from the wiki's own statistics above which a check warns."
    )
