"""`midcourse eval`."""

from collections.abc import Iterator

import anyio
import click

from midcourse.cli.lines import Line, count, echo, echo_json
from midcourse.cli.options import json_option
from midcourse.cli.stats import as_data, bar
from midcourse.cli.trials import Plan, agree_to_cost, open_lab, policy_in_force, stopped_line, trial_options
from midcourse.session.layout import Home
from midcourse.tuning.evaluation import Evaluation, evaluate
from midcourse.tuning.strategies import STRATEGIES, Strategy


@click.command("eval")
@click.option("--list", "list_tasks", is_flag=True, help="List the tasks and run nothing.")
@click.option("--strategy", "strategies", multiple=True, type=click.Choice(STRATEGIES), help="Only this one.")
@json_option
@trial_options
def command(plan: Plan, list_tasks: bool, strategies: tuple[Strategy, ...], as_json: bool) -> None:
    """Compare steering with queueing and with stop-and-restart, on small coding tasks.

    The tasks run in the sandbox, in throwaway folders, and use your model's tokens. Without a budget,
    it shows the likely cost and asks first.
    """
    if list_tasks and as_json:
        return echo_json([task.model_dump() for task in plan.tasks])
    if list_tasks:
        return echo(Line(f"{task.id:<22}{task.kind:<12}{task.point:<8}{task.level}") for task in plan.tasks)
    home, chosen = Home.locate(), [each for each in STRATEGIES if each in strategies or not strategies]
    policy, planned = policy_in_force(home), len(plan.tasks) * len(chosen) * plan.repeats
    agree_to_cost(home, plan, planned)

    async def run() -> Evaluation:
        async with open_lab(home, plan) as lab:
            lab.expect(planned)
            return await evaluate(lab.rig, lab.logbook, plan.tasks, chosen, policy, plan.repeats)

    evaluation = anyio.run(run)
    return echo_json(as_data(evaluation)) if as_json else echo(_report(evaluation))


def _report(evaluation: Evaluation) -> Iterator[Line]:
    scores = evaluation.strategies
    yield Line(f"{evaluation.model}: {evaluation.tasks} of {count(evaluation.planned_tasks, 'task')}")
    if scores:
        yield Line()
        yield Line(f"{'':<9}{'passed':<29}{'95% interval':>12}{'p against steer':>17}", "strong")
        for name, score in scores.items():
            passed, (low, high) = f"{score.successes}/{score.trials}", score.interval
            interval, p = f"{low:.0%} to {high:.0%}", "" if score.p is None else f"{score.p:.3f}"
            yield Line(f"{name:<9}{passed:<8}{bar(score.successes / score.trials)} {interval:>12}{p:>17}".rstrip())
        yield Line()
        yield Line(f"{'per trial':<9}{'steps':>7}{'tokens in':>11}{'tokens out':>12}{'stale effects':>15}", "strong")
        for name, score in scores.items():
            tokens = f"{score.input_tokens:>11,.0f}{score.output_tokens:>12,.0f}"
            yield Line(f"{name:<9}{score.steps:>7.1f}{tokens}{score.stale_effects:>15.2f}")
        yield Line()
        yield Line(f"{'passed':<9}" + "".join(f"{each:>11}" for each in next(iter(scores.values())).by_group), "strong")
        for name, score in scores.items():
            yield Line(f"{name:<9}" + "".join(f"{f'{won}/{all_}':>11}" for won, all_ in score.by_group.values()))
    if evaluation.stopped:
        yield Line()
        yield stopped_line(evaluation.stopped)
