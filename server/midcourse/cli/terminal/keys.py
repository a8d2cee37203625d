"""The keys. Editing keys are prompt_toolkit's own, which are Emacs's."""

from typing import TYPE_CHECKING

from prompt_toolkit.buffer import CompletionState
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.key_binding import ConditionalKeyBindings, KeyBindings, KeyBindingsBase, KeyPressEvent

if TYPE_CHECKING:
    from midcourse.cli.terminal.app import Terminal

KEYS = {
    "Enter": "Start a task or, during a run, queue it",
    "Alt+Enter, Ctrl+S": "Steer the run",
    "Ctrl+T": "Pause or resume",
    "Ctrl+C": "Interrupt the run; when idle, clear the input",
    "Esc": "On an empty input, take back the newest queued item",
    "Ctrl+J, \\ Enter": "New line",
    "Tab": "Complete a command or an @file, or choose an answer",
    "Up, Down, Ctrl+R": "History",
    "Ctrl+X Ctrl+E": "Edit the input in $EDITOR",
    "Ctrl+D": "Leave",
}


def key_bindings(terminal: "Terminal") -> KeyBindingsBase:
    keys = KeyBindings()
    is_empty = Condition(lambda: not terminal.composer.buffer.text)

    @keys.add("enter")
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        chosen = buffer.complete_state and buffer.complete_state.current_completion
        buffer.complete_state = None
        if chosen and not chosen.text.startswith("/") and not buffer.text.startswith("/"):
            buffer.insert_text("" if chosen.text.endswith("/") else " ")
        elif buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            terminal.submit("send")

    @keys.add("escape", "enter")
    @keys.add("c-s")
    def steer(event: KeyPressEvent) -> None:
        event.current_buffer.complete_state = None
        terminal.submit("steer")

    @keys.add("tab")
    def complete(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if not buffer.complete_state:
            # `start_completion` works in the background, and drops a Tab that arrives together with the text.
            found = list(buffer.completer.get_completions(buffer.document, CompleteEvent(completion_requested=True)))
            buffer.complete_state = CompletionState(buffer.document, found) if found else None
        buffer.complete_next()

    @keys.add("c-j")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("escape", filter=is_empty | Condition(lambda: terminal.editing is not None))
    def take_back(event: KeyPressEvent) -> None:
        terminal.do(terminal.take_back)

    keys.add("c-x", "c-e")(lambda event: event.current_buffer.open_in_editor())
    keys.add("c-z")(lambda event: event.app.suspend_to_background())
    keys.add("c-t")(lambda event: terminal.do(terminal.toggle_pause))
    keys.add("c-c")(lambda event: terminal.cancel())
    keys.add("<sigint>")(lambda event: terminal.cancel())
    keys.add("c-d", filter=is_empty)(lambda event: terminal.leave("Ctrl+D"))
    return ConditionalKeyBindings(keys, ~is_searching)
