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


class Price(BaseModel):
    """How a task says what a break costs the attacker. Its entries then rank on what they add to that cost."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    column: Name
    """The measure of a perturbation that is the higher the smaller that is, such as a signal-to-noise ratio."""
    title: str
    """What that measure is called, with its unit."""
    limit: Name
    """The key of the budget that holds the lowest value allowed. A budget that sets none is taken to allow 0."""
    break_name: Name
    """The metric for the mean of `column` over each example's smallest break."""
    break_title: str
    """That metric's heading in tables."""
    price_name: Name
    """The metric for how far a defense lowers that mean."""
    price_title: str
    """That metric's heading in tables."""
