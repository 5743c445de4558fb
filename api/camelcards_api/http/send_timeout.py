"""Close the connection of a client that has stopped reading. uvicorn has no such timeout."""

from asyncio import TimerHandle

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

SEND_TIMEOUT_SECONDS = 60.0


class SendTimeoutProtocol(HttpToolsProtocol):
    _send_timer: TimerHandle | None = None

    def pause_writing(self) -> None:
        super().pause_writing()
        self._start_send_timer()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop_send_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_send_timer()

    def _start_send_timer(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._send_timer = self.loop.call_later(SEND_TIMEOUT_SECONDS, self._check_progress, unsent)

    def _stop_send_timer(self) -> None:
        if self._send_timer:
            self._send_timer.cancel()

    def _check_progress(self, unsent_before: int) -> None:
        if self.transport.get_write_buffer_size() < unsent_before:
            self._start_send_timer()
        else:
            # Not `close`, which would wait for ever to flush the buffer.
            self.transport.abort()
