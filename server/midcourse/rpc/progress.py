"""A run as LSP's work-done progress, for an editor's status line."""

from concurrent.futures import Future

from lsprotocol import types

from midcourse.rpc.connection import Connection


class Progress:
    """A token may be used only once the client has accepted it."""

    def __init__(self, connection: Connection, token: str, message: str) -> None:
        self._protocol, self._token, self._message = connection.lsp.protocol, token, message
        self._begun = self._ended = False
        params = types.WorkDoneProgressCreateParams(token)
        self._protocol.send_request(types.WINDOW_WORK_DONE_PROGRESS_CREATE, params).add_done_callback(self._begin)

    def report(self, message: str) -> None:
        self._message = message
        self._send(types.WorkDoneProgressReport(message=message))

    def end(self) -> None:
        self._ended = True
        self._send(types.WorkDoneProgressEnd())

    def _begin(self, answer: Future[object]) -> None:
        self._begun = not answer.cancelled() and answer.exception() is None
        self._send(types.WorkDoneProgressBegin("Midcourse", cancellable=False, message=self._message))
        if self._ended:
            self.end()

    def _send(self, value: object) -> None:
        if self._begun:
            self._protocol.notify(types.PROGRESS, types.ProgressParams(self._token, value))
