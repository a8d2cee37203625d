"""The tools that run commands and look after them."""

from typing import Any

from pydantic import BaseModel, Field, model_validator

from midcourse.tools.base import Tool

DEFAULT_TIMEOUT = 600


class BashArgs(BaseModel):
    command: str = Field(min_length=1, max_length=100_000, pattern=r"^[^\x00]*$")
    timeout: float = Field(default=DEFAULT_TIMEOUT, gt=0, description=f"Seconds (default {DEFAULT_TIMEOUT})")
    background: bool = Field(default=False, description="Keep running as a job, e.g. a server")
    unsandboxed: bool = Field(default=False, description="Needs the network, .git or outside files; asks the user")
    irreversible: bool = Field(default=False, description="Pushes, publishes, deploys or sends; asks the user")


class JobArgs(BaseModel):
    step: str = Field(description="The command's step id")
    offset: int | None = Field(default=None, ge=0, description="Byte to read from")
    wait: float = Field(default=0, ge=0, le=DEFAULT_TIMEOUT, description="Seconds to wait for it to end")
    stop: bool = False

    @model_validator(mode="before")
    @classmethod
    def _as_in_acknowledge(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Small models mix the two tools up."""
        return given | {"stop": True} if given.get("running") == "stop" else given


BASH = Tool("bash", "Run a command in a new bash in the workspace, with no input.", BashArgs)
JOB = Tool("job", "Read more of a command's output, or wait for or stop a background job.", JobArgs)
