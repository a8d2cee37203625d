"""The tree of goal > phase > subtask."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from midcourse.core.board import Board
from midcourse.core.view import Node, NodeState


@dataclass(frozen=True)
class Subtask:
    title: str
    state: NodeState
    phase: str | None = None


class Plan:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._counts: Counter[str] = Counter()
        self._used: set[str] = set()
        self.goal = ""
        self.current: tuple[Node, ...] = ()
        """The goal's phases and subtasks as the model last gave them."""

    @property
    def nodes(self) -> dict[str, Node]:
        return self._board.items("plan")

    @property
    def subtasks(self) -> list[Node]:
        return [self.nodes[node.id] for node in self.current if node.kind == "subtask"]

    @property
    def active(self) -> str:
        """Where the next step belongs."""
        return next((node.id for node in self.subtasks if node.state == "active"), self.goal)

    def ancestors(self, node_id: str | None) -> Iterator[str]:
        """The node itself, and those above it."""
        while node_id is not None:
            yield node_id
            node_id = self.nodes[node_id].parent_id

    def use(self, node_id: str) -> None:
        """A node with steps stays when the model drops it from the plan, so that it can still be undone."""
        self._used.update(self.ancestors(node_id))

    def start_goal(self, title: str) -> str:
        self._counts["goal"] += 1
        self.goal, self.current = f"g{self._counts['goal']}", ()
        self._board.put("plan", Node(self.goal, "goal", title, None, "active"))
        return self.goal

    def drop_goal(self) -> None:
        self._board.remove("plan", self.goal)

    def add_delegation(self, agent: str, title: str) -> str:
        above = self.nodes[self.active].parent_id or self.goal
        self._board.put("plan", Node(f"a{agent}", "subtask", title, above, "active"))
        return f"a{agent}"

    def nodes_for(self, subtasks: Sequence[Subtask]) -> tuple[Node, ...]:
        """The model rewrites the whole plan each time; a node keeps its id for as long as it keeps its title."""
        known: dict[tuple[str, str], str] = {(node.kind, node.title): node.id for node in self.current}
        counts = self._counts.copy()
        nodes: list[Node] = []

        def identify(kind: str, title: str) -> str:
            counts[kind] += (kind, title) not in known
            return known.pop((kind, title), f"{'p' if kind == 'phase' else 't'}{counts[kind]}")

        phases: dict[str | None, str] = {None: self.goal}
        for subtask in subtasks:
            if subtask.phase is not None and subtask.phase not in phases:
                phases[subtask.phase] = identify("phase", subtask.phase)
                states = {each.state for each in subtasks if each.phase == subtask.phase}
                state: NodeState = states.pop() if len(states) == 1 else "active"
                nodes.append(Node(phases[subtask.phase], "phase", subtask.phase, self.goal, state))
            nodes.append(
                Node(identify("subtask", subtask.title), "subtask", subtask.title, phases[subtask.phase], subtask.state)
            )
        return tuple(nodes)

    def replace(self, nodes: tuple[Node, ...]) -> None:
        for dropped in {node.id for node in self.current} - {node.id for node in nodes}:
            if dropped in self._used:
                self._board.amend("plan", dropped, state="done")
            else:
                self._board.remove("plan", dropped)
        for node in nodes:
            self._counts[node.kind] = max(self._counts[node.kind], int(node.id[1:]))
            if node.id in self.nodes:
                self._board.amend("plan", node.id, state=node.state, parent_id=node.parent_id)
            else:
                self._board.put("plan", node)
            if node.id in self._used:
                self.use(node.id)
        self.current = nodes
