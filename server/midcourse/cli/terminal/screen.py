"""The bottom of the terminal: a live area, the input and a footer. All above it is ordinary scrollback."""

import sys
from collections.abc import Callable, Iterable

from prompt_toolkit import ANSI, Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import is_done
from prompt_toolkit.formatted_text import StyleAndTextTuples, to_formatted_text
from prompt_toolkit.key_binding import KeyBindingsBase
from prompt_toolkit.layout import (
    BufferControl,
    CompletionsMenu,
    ConditionalContainer,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    VerticalAlign,
    Window,
)
from prompt_toolkit.layout.processors import AfterInput, Processor, Transformation, TransformationInput
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.styles import Style
from prompt_toolkit.widgets import SearchToolbar
from rich.cells import cell_len

from midcourse.cli.lines import Line, printable, wants_colour
from midcourse.cli.terminal.paint import paint

FRAME = 1 / 30
INPUT_ROWS, MENU_ROWS = 10, 8
STYLE = Style.from_dict(
    {
        "prompt": "bold ansimagenta",
        "faint": "dim",
        "completion-menu": "bg:default fg:default",
        "completion-menu.completion.current": "bg:default fg:default reverse",
        "completion-menu.meta.completion": "bg:default fg:default dim",
        "completion-menu.meta.completion.current": "bg:default fg:default nodim",
    }
)


class _OneWrite(Vt100_Output):
    """Erasing, printing and redrawing go out together, so nothing flickers and a paste stays bracketed."""

    held = False

    def flush(self) -> None:
        if not self.held:
            super().flush()

    def disable_bracketed_paste(self) -> None:
        if not self.held:
            super().disable_bracketed_paste()


class _AsText(Processor):
    """Text that came back from the queue may hold what would reorder the line. prompt_toolkit shows the rest."""

    def apply_transformation(self, transformation_input: TransformationInput) -> Transformation:
        def shown(text: str) -> str:
            return "".join("?" if each > "\xff" and printable(each) != each else each for each in text)

        return Transformation([(each[0], shown(each[1])) for each in transformation_input.fragments])


class Screen:
    """`compose` gives the live area, the footer's two ends and the input's placeholder, before a frame is drawn."""

    def __init__(
        self, buffer: Buffer, keys: KeyBindingsBase, compose: Callable[[], tuple[list[Line], Line, str, str]]
    ) -> None:
        self._buffer, self._compose = buffer, compose
        self._colour = wants_colour(sys.stdout)
        self._unprinted: list[Line] = []
        self._live: StyleAndTextTuples = []
        self._footer: StyleAndTextTuples = []
        self._placeholder = ""
        self._drawn_for: object = None
        self._output = _OneWrite(sys.stdout, Vt100_Output.from_pty(sys.stdout).get_size, enable_cpr=False)
        self.app: Application[None] = Application(
            self._layout(),
            STYLE,
            key_bindings=keys,
            output=self._output,
            erase_when_done=True,
            min_redraw_interval=FRAME,
            terminal_size_polling_interval=None,
            before_render=lambda _: self._before_frame(),
        )
        self.app.ttimeoutlen = 0.05

    def print(self, lines: Iterable[Line], *, redraw: bool = True) -> None:
        """Into the scrollback. `compose` passes `redraw=False`, as its frame is on its way."""
        self._unprinted += lines
        if redraw:
            self.refresh()

    def refresh(self) -> None:
        """Typing alone redraws only the input."""
        self._drawn_for = None
        self.app.invalidate()

    def flush(self) -> None:
        """Print what is left, once the application has ended."""
        sys.stdout.write(self._take_unprinted())
        sys.stdout.flush()

    def _layout(self) -> Layout:
        search = SearchToolbar()
        placeholder = AfterInput(lambda: "" if self._buffer.text else self._placeholder, "class:faint")
        field = Window(
            BufferControl(self._buffer, [_AsText(), placeholder], search_buffer_control=search.control),
            height=Dimension(min=1, max=INPUT_ROWS),
            dont_extend_height=True,
            wrap_lines=True,
            get_line_prefix=lambda line, wraps: [("class:prompt", "  " if line or wraps else "❯ ")],  # noqa: RUF001
        )
        live = Window(FormattedTextControl(lambda: self._live), dont_extend_height=True)
        footer = ConditionalContainer(Window(FormattedTextControl(lambda: self._footer), height=1), ~is_done)
        menu = CompletionsMenu(MENU_ROWS)
        return Layout(HSplit([live, field, search, menu, footer], align=VerticalAlign.TOP), field)

    def _before_frame(self) -> None:
        size = self._output.get_size()
        below = min(self._buffer.document.line_count, INPUT_ROWS) + MENU_ROWS * bool(self._buffer.complete_state)
        if self._drawn_for == (size, below):
            return
        live, status, right, self._placeholder = self._compose()
        self._drawn_for, width = (size, below), size.columns - 1
        rows = paint([*live, Line("─" * width, "dim")], width, self._colour)[-max(size.rows - below - 3, 1) :]
        self._live = to_formatted_text(ANSI("\n".join(rows)))
        left = paint([status], width, self._colour)[0]
        gap = width - cell_len(status.mark + status.text) - cell_len(right := printable(right))
        self._footer = [*to_formatted_text(ANSI(left)), ("class:faint", " " * gap + right if gap > 1 else "")]
        if text := self._take_unprinted():
            self._output.held = True
            self.app.renderer.erase()
            self._output.write_raw(text)
            self._output.held = False

    def _take_unprinted(self) -> str:
        lines, self._unprinted = self._unprinted, []
        return "".join(f"{row}\n" for row in paint(lines, self._output.get_size().columns - 1, self._colour))
