"""What the harness says to the model. Nothing that a file or a command wrote goes in, except quoted paths."""

import json
from collections.abc import Sequence

from midcourse.core.agent_state import AgentState
from midcourse.core.content import Block
from midcourse.core.conversation import Call, clip, message_blocks, notice_block, text_block
from midcourse.core.directives import DirectiveRecord
from midcourse.core.policy import Policy
from midcourse.core.state import SessionState

HELD = (
    'Held, not run: a new message came first. acknowledge with held: "run" runs it unchanged; otherwise it is dropped.'
)
REMINDER = "Not run: call acknowledge first, saying what you understood of the latest message. Then repeat this call."
STILL_WAITING = "Work is frozen or held until you call the acknowledge tool. Reply with that call and no text."
GO_ON = "If the task is not finished, call acknowledge and go on with it. If it is finished, say so in one line."
INTERRUPTED = "The user interrupted the task above. Its commands were stopped. Do not go on with it unless asked."
CARRY_ON = "Now go on with the task, as corrected. Make the next tool call, if anything is left to do."
NOTHING_CHANGED = "You have not created or changed any file for this task yet."
RECENT_STEPS = 12
RECAP_CHARS = 1000


def paths(names: Sequence[str], limit: int = 40) -> str:
    """Quoted, so that a file's name cannot pass for the harness's words."""
    shown = ", ".join(json.dumps(name, ensure_ascii=False) for name in names[:limit])
    return shown + (f" and {len(names) - limit} more" if len(names) > limit else "")


def next_turn(state: SessionState, agent: AgentState, policy: Policy) -> list[Block]:
    """The user turn of the agent's next request."""
    notice = _steer_notice(state, agent, policy) if agent.gate.unread else None
    return agent.conversation.tail(notice, notice_first=policy.notice_place == "before")


def standing_directives(state: SessionState, agent: AgentState) -> list[DirectiveRecord]:
    return [each for each in state.directives.active(agent.id) if each.delivered]


def directives_reminder(state: SessionState, agent: AgentState) -> str:
    lines = [f"[{each.label}] {each.message.text}" for each in standing_directives(state, agent)]
    return "\n".join(["These earlier messages of the user still hold:", *lines]) if lines else ""


def dropped(calls: Sequence[Call]) -> str:
    named = "; ".join(f"{call.name} {json.dumps(call.input, ensure_ascii=False)[:80]}" for call in calls)
    return f"These held calls were dropped and never ran, so repeat any that is still needed: {named}"


def recap(state: SessionState, agent: AgentState, steers: Sequence[DirectiveRecord], dropped: Sequence[Call]) -> str:
    """Where things stand, for a small model, which heeds only the last words and takes what was asked for as done."""
    lines = [f"The task: {clip(agent.task.text, RECAP_CHARS)}"] if agent.task else []
    lines += [f"The user then said: {each.message.text}" for each in steers]
    changed = [path for step in agent.steps for path in state.ledger.steps[step].paths]
    lines.append(f"Changed so far: only {paths(list(dict.fromkeys(changed)), 10)}." if changed else NOTHING_CHANGED)
    if unwritten := [str(call.input["path"]) for call in dropped if "path" in call.input]:
        lines.append(f"Your calls for {paths(unwritten, 10)} did not run.")
    return "\n".join([*lines, CARRY_ON])


def opening_after_compaction(state: SessionState, agent: AgentState, summary: str) -> list[Block]:
    """The summary is the model's own; the goal and the directives stay outside it, in the user's words."""
    blocks = [
        notice_block("Earlier turns were replaced by this summary."),
        text_block(f"<summary>\n{summary}\n</summary>"),
    ]
    if agent.task and not any(each.message is agent.task for each in agent.conversation.inputs):
        blocks += [notice_block("The user's task, word for word:"), *message_blocks(agent.task)]
    for each in standing_directives(state, agent):
        blocks += [notice_block(f"Directive {each.label} of the user, still in force:"), text_block(each.message.text)]
    if progress := _progress(state, agent):
        blocks.append(notice_block(progress))
    return blocks


def _steer_notice(state: SessionState, agent: AgentState, policy: Policy) -> str:
    new = state.directives.unacknowledged(agent.id)
    lines = [policy.notice if new else "Call acknowledge first; further calls can follow in the same reply."]
    if new:
        lines.append(f"It is directive {' and '.join(str(each.label) for each in new)}.")
    if frozen := [each for each in agent.steps[-1:] if state.board.items("steps")[each].state == "frozen"]:
        lines.append(f'Give running: "stop" if the user no longer wants {frozen[0]} to go on, else "continue".')
    if policy.attach_summary and (progress := _progress(state, agent)):
        lines.append(progress)
    if new and policy.undo_reach != "none" and any(state.ledger.steps[each].standing for each in agent.steps):
        what = "steps or subtasks" if policy.undo_reach == "subtask" and state.plan.current else "steps"
        lines.append(f"If finished work goes against the message, put those {what} in `undo`.")
    return "\n".join(lines)


def _progress(state: SessionState, agent: AgentState) -> str:
    lines = []
    if agent is state.main and state.plan.current:
        plan = [f"{node.id} {node.title} ({'undone' if node.undone else node.state})" for node in state.plan.subtasks]
        lines.append(f"Plan: {'; '.join(plan)}.")
    if jobs := [job for job in state.board.items("jobs") if state.ledger.steps[job].started.agent == agent.id]:
        lines.append(f"Jobs: {', '.join(jobs)}.")
    changed = [step for step in map(state.ledger.steps.__getitem__, agent.steps) if step.changes]
    if not agent.steps:
        lines.append(NOTHING_CHANGED)
    for step in changed[-RECENT_STEPS:]:
        undone = " (undone)" if step.reverted and not step.standing else ""
        lines.append(f"Step {step.id} ({step.call.name}) changed {paths(step.paths, 5)}{undone}.")
    return "\n".join(lines)
