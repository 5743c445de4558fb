"""The home page's form: read it, and fill it in again after an error."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from fastapi import Request
from sqlalchemy import Connection
from starlette.datastructures import QueryParams

from camelcards.errors import Conflict
from camelcards.idempotency import fingerprint
from camelcards.jobs.queries import get_input, get_job
from camelcards.projects import Project
from camelcards.schemas.jobs import MAX_BATCH_BYTES, MAX_BATCH_INPUTS
from camelcards.schemas.names import MAX_NAME_LENGTH, strip_control_characters
from camelcards.scoring.parser import parse_input
from camelcards.scoring.parser.decoding import decode
from camelcards.scoring.parser.errors import InputError, InvalidInput, list_faults
from camelcards.scoring.rules import EXAMPLE
from camelcards.service.submit import Input
from camelcards_api.pages.render import NO_SPOILERS
from camelcards_api.requests.bodies import read_form, text_field
from camelcards_api.requests.filters import valid_metadata
from camelcards_api.requests.submissions import files_in

_MAX_EDITABLE_BYTES = 256 * 1024


class InputErrors(NamedTuple):
    """Why an input was refused. Each error comes with the text of its line."""

    name: str | None
    errors: list[tuple[InputError, str | None]]
    more: list[str]
    are_in_textarea: bool


@dataclass(frozen=True)
class Draft:
    """What the form shows. The name and metadata are those of an input that is being corrected."""

    text: str = ""
    name: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    notice: str | None = None
    faults: InputErrors | None = None

    @property
    def refused(self) -> str:
        """Sent back with the form, to tell whether a refused text has been touched since."""
        return _digest(self.text) if self.faults and self.faults.are_in_textarea else ""

    def with_errors_of(self, sent: Input, refusal: InvalidInput, is_typed: bool) -> "Draft":
        """A file is copied into the textarea for editing, if it is text and small enough."""
        try:
            text, is_text = decode(sent.content), True
        except InvalidInput:
            text, is_text = "", False
        lines = text.split("\n", max(error.line or 0 for error in refusal.errors))
        errors = [
            (error, lines[error.line - 1] if error.line else None) for error in refusal.errors
        ]
        more = list_faults(str(refusal), refusal.errors)[len(errors) :]
        copy_file = not is_typed and is_text and len(text) <= _MAX_EDITABLE_BYTES
        draft = replace(self, text=text, name=sent.name or "") if copy_file else self
        return replace(draft, faults=InputErrors(sent.name, errors, more, is_typed or copy_file))


def draft_from_failed_job(connection: Connection, project: Project, job_id: UUID) -> Draft:
    job, content = get_job(connection, project, job_id), get_input(connection, project, job_id)
    try:
        parse_input(content)
    except InvalidInput as refusal:
        return Draft(metadata=job.metadata).with_errors_of(Input(content, job.name), refusal, False)
    raise Conflict("nothing_to_mend", "That job's input has no fault to mend.")


@dataclass(frozen=True)
class SubmittedForm:
    """`token` is new each time that the form is shown."""

    intent: str
    token: str
    draft: Draft
    files: list[Input]

    @cached_property
    def inputs(self) -> list[Input]:
        """All that the user saw in the form: the text, the files, or both."""
        if self.intent == "example":
            return [Input(EXAMPLE.encode(), "The example")]
        typed = Input(self.draft.text.encode(), self.draft.name or None)
        sent = [typed, *self.files] if self.draft.text or not self.files else self.files
        marks = NO_SPOILERS if self.intent == "check" else {}
        metadata = valid_metadata(self.draft.metadata | marks)
        return [replace(each, metadata=metadata) for each in sent]

    def idempotency_header(self) -> str | None:
        """Covers the content too, because after Back the same token may come with new inputs."""
        parts = (part for sent in self.inputs for part in (sent.name or "", sent.content))
        metadata = json.dumps(self.inputs[0].metadata)
        return fingerprint([self.token, metadata, *parts]) if self.token else None

    def with_notice(self, notice: str) -> Draft:
        """A page cannot preselect files, so the user must choose them again."""
        if self.files:
            notice += " Nothing was stored, so choose again."
        return replace(self.draft, notice=notice)


async def read_submitted_form(request: Request) -> SubmittedForm:
    async with read_form(request, MAX_BATCH_BYTES, MAX_BATCH_INPUTS) as form:
        intent, token, text, name, metadata, refused = (
            text_field(form, each)
            for each in ("intent", "token", "input", "name", "metadata", "refused")
        )
        files = await files_in(form)
    # The files replace a refused text that the user left unchanged.
    if files and (not text.strip() or _digest(text) == refused):
        text = name = ""
    name = strip_control_characters(name).strip()[:MAX_NAME_LENGTH]
    return SubmittedForm(intent, token, Draft(text, name, dict(QueryParams(metadata))), files)


def _digest(text: str) -> str:
    # A browser rewrites the ends of lines.
    return fingerprint([text.replace("\r", "")])
