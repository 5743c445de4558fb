"""The reply to any request that fails."""

from pydantic import BaseModel, Field

from camelcards.scoring.parser.errors import InputError


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    code: str = Field(
        description="Stable, for programs. More may come.", examples=["invalid_input"]
    )
    detail: str = Field(examples=["Line 3: The bid '-7' is negative. A bid is 0 or more."])
    errors: list[InputError] = Field([], description="With `invalid_input`: the first 20 faults.")
    max_backlog: int | None = Field(None, description="With `backlog_full`: the limit.")
