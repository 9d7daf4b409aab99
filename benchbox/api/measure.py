"""How a task or a defense declares a figure of its own."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]


class Measure(BaseModel):
    """A metric that is the mean of one column of the rows."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Name
    """Its name in `summary.csv`."""
    title: str
    """Its heading in tables."""
    over: Literal["clean", "attacked", "successes", "evasions"]
    """The rows to average: clean inputs, all attacked ones, the attack's successes, or its undetected successes."""
    column: Name | None = None
    """The column to average. The default is `name`."""
    per: Name | None = None
    """A column to divide by, sum by sum, as word errors are divided by words."""
    share: bool = False
    """Whether to show it as a percentage."""
