"""The tools with which the model steers its own run."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic_core import PydanticUseDefault

from midcourse.core.events import SteerKind
from midcourse.core.view import NodeState
from midcourse.tools.base import Tool


def _or_default(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise PydanticUseDefault from None


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) and value else value or []


# A slip in a key that only informs must not keep the gate shut.
Optional = WrapValidator(_or_default)
Ids = Annotated[list[str], BeforeValidator(_as_list)]
STATUS_WORDS = {"in_progress": "active", "in progress": "active", "completed": "done", "todo": "pending"}


class Telling(BaseModel):
    agent: str = Field(coerce_numbers_to_str=True)
    text: str


class AcknowledgeArgs(BaseModel):
    # A small model that has put the correction in its own words is likelier to follow it. Leaving it out is forgiven.
    model_config = ConfigDict(json_schema_extra={"required": ["understanding"]})

    understanding: Annotated[str, Optional] = Field(default="", description="What the user now wants, in a sentence")
    running: Literal["continue", "stop"] | None = Field(
        default=None, description="A frozen command: stop it only if it does what the user no longer wants"
    )
    held: Literal["run", "drop"] | None = Field(default=None, description="Held calls (default drop)")
    undo: Ids = Field(default=[], description="Step or subtask ids to revert")
    affects: Annotated[Ids, Optional] = Field(default=[], description="Finished step ids that it bears on")
    replaces: Annotated[list[int], Optional] = Field(
        default=[], description="Numbers of earlier directives that it cancels"
    )
    kind: Annotated[SteerKind | None, Optional] = Field(
        default=None, description="correction: the task was misread or misstated; addition: new information"
    )
    once: Annotated[bool, Optional] = Field(default=False, description="A one-off request, not a lasting rule")
    tell: Annotated[list[Telling], Optional] = Field(default=[], description="Pass it on to running sub-agents")


class SubtaskArgs(BaseModel):
    title: str = Field(min_length=1, max_length=300)
    status: Annotated[NodeState, BeforeValidator(lambda word: STATUS_WORDS.get(str(word), word))] = "pending"
    phase: str | None = Field(default=None, max_length=300)


class PlanArgs(BaseModel):
    subtasks: list[SubtaskArgs] = Field(max_length=200)
    irreversible: Ids = Field(default=[], description="Exact commands you foresee that push, publish, deploy or send")


class DelegateArgs(BaseModel):
    task: str = Field(pattern=r"\S", description="Complete instructions: it sees nothing else")
    read_only: bool = False


ACKNOWLEDGE = Tool(
    "acknowledge",
    "Call first whenever the user sends a message while you work. Nothing else takes effect until then.",
    AcknowledgeArgs,
)
PLAN = Tool(
    "plan",
    "Set the whole plan for a task with several parts. Keep one subtask active: its steps can be undone together.",
    PlanArgs,
)
DELEGATE = Tool(
    "delegate",
    "Give a separate part to a sub-agent. Calls in one reply run at once; changes are merged when each ends.",
    DelegateArgs,
)
