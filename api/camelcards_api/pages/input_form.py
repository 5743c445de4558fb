"""The home page's form: read it, and fill it in again after an error."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from fastapi import Request
from sqlalchemy import Connection
from starlette.datastructures import FormData, QueryParams

from camelcards.errors import BadRequest, Conflict
from camelcards.jobs.queries import get_input, get_job
from camelcards.projects import Project
from camelcards.projects.idempotency import fingerprint
from camelcards.schemas.jobs import MAX_BATCH_BYTES, MAX_BATCH_INPUTS
from camelcards.schemas.names import MAX_NAME_LENGTH, strip_control_characters
from camelcards.scoring.parser import parse_input
from camelcards.scoring.parser.errors import InputError, InvalidInput, list_faults
from camelcards.scoring.parser.lines import plain_text
from camelcards.scoring.rules import EXAMPLE
from camelcards.service.submit import Input
from camelcards_api.http.bodies import TooManyFiles, read_form, text_field
from camelcards_api.http.filters import valid_metadata
from camelcards_api.http.submissions import files_in
from camelcards_api.pages.render import NO_SPOILERS

_MAX_EDITABLE_BYTES = 256 * 1024
LIMITS_NOTICE = (
    f"The form takes up to {MAX_BATCH_INPUTS:,} inputs and {MAX_BATCH_BYTES >> 20} MiB at a time."
    " The command camelcards submit takes any number."
)


class InputErrors(NamedTuple):
    """Why an input was refused. Each error comes with the text of its line."""

    name: str | None
    errors: list[tuple[InputError, str | None]]
    more: list[str]
    are_in_textarea: bool


class FailedJob(NamedTuple):
    """The job whose input is being mended, and its batch."""

    id: UUID
    batch_id: UUID


@dataclass(frozen=True)
class Draft:
    """What the form shows. The name and metadata are those of an input that is being corrected.

    `intent` is the button that was pressed, which Enter then presses again.
    """

    text: str = ""
    name: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    replaces: FailedJob | None = None
    intent: str = "score"
    notice: str | None = None
    faults: InputErrors | None = None

    @property
    def refused(self) -> str:
        """Return a digest of the refused text, by which the form tells whether it was edited."""
        return _digest(self.text) if self.faults and self.faults.are_in_textarea else ""

    def with_errors_of(self, sent: Input, refusal: InvalidInput, is_typed: bool) -> "Draft":
        """Add an input's errors to the draft. A small text file is copied in for editing."""
        try:
            text, is_text = plain_text(sent.content), True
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
        draft = Draft(
            metadata=job.metadata,
            replaces=FailedJob(job.id, job.batch_id) if job.batch_id else None,
        )
        return draft.with_errors_of(Input(content, job.name), refusal, False)
    raise Conflict("nothing_to_mend", "That job's input has no fault to mend.")


@dataclass(frozen=True)
class SubmittedForm:
    """The form as it was sent. `token` is new at each showing, and `unread_files` is a reason."""

    token: str
    draft: Draft
    files: list[Input]
    unread_files: str | None = None

    @cached_property
    def inputs(self) -> list[Input]:
        """Return all that the user saw in the form: the text, the files, or both."""
        if self.draft.intent == "example":
            return [Input(EXAMPLE.encode(), "The example")]
        typed = Input(self.draft.text.encode(), self.draft.name or None)
        sent = [typed, *self.files] if self.draft.text or not self.files else self.files
        marks = NO_SPOILERS if self.draft.intent == "check" else {}
        metadata = valid_metadata(self.draft.metadata | marks)
        return [replace(each, metadata=metadata) for each in sent]

    @property
    def replaces(self) -> FailedJob | None:
        return None if self.draft.intent == "example" else self.draft.replaces

    def fault(self) -> str | None:
        """Return why the form cannot be accepted as it is, or None."""
        if self.unread_files and self.draft.intent != "example":
            return self.unread_files
        if len(self.inputs) > 1 and self.draft.intent == "check":
            return "Only one input can be checked at a time: a pasted text, or one file."
        if len(self.inputs) > 1 and self.replaces:
            return "Only one input can go back to the batch: a pasted text, or one file."
        return LIMITS_NOTICE if len(self.inputs) > MAX_BATCH_INPUTS else None

    def idempotency_header(self) -> str | None:
        """Return the key under which the form is stored once, however often it is sent."""
        if self.replaces:
            return f"mend {self.replaces.id}"
        # The inputs are part of it, because a form that stays open may be sent with new ones.
        parts = (part for sent in self.inputs for part in (sent.name or "", sent.content))
        settings = json.dumps(self.inputs[0].metadata)
        return fingerprint([self.token, settings, *parts]) if self.token else None

    def with_notice(self, notice: str) -> Draft:
        """Return the draft with a notice, which also asks for any files to be chosen again."""
        if self.files or self.unread_files:
            notice += " Nothing was stored, so choose again."
        return replace(self.draft, notice=notice)


async def read_submitted_form(request: Request) -> SubmittedForm:
    try:
        async with read_form(request, MAX_BATCH_BYTES, MAX_BATCH_INPUTS) as form:
            unsent = "Your files were not kept while you signed in."
            return _submitted(
                form, await files_in(form), unsent if "unsent_files" in form else None
            )
    except TooManyFiles as refusal:
        return _submitted(refusal.fields, [], LIMITS_NOTICE)


def _submitted(form: FormData, files: list[Input], unread_files: str | None) -> SubmittedForm:
    intent, token, text, name, metadata, refused, replaces = (
        text_field(form, each)
        for each in ("intent", "token", "input", "name", "metadata", "refused", "replaces")
    )
    # The files replace a refused text that the user left unchanged.
    if files and (not text.strip() or _digest(text) == refused):
        text = name = ""
    name = strip_control_characters(name).strip()[:MAX_NAME_LENGTH]
    draft = Draft(text, name, dict(QueryParams(metadata)), _failed_job(replaces), intent)
    return SubmittedForm(token, draft, files, unread_files)


def _failed_job(ids: str) -> FailedJob | None:
    job_id, _, batch_id = ids.partition(" ")
    try:
        return FailedJob(UUID(job_id), UUID(batch_id)) if ids else None
    except ValueError:
        raise BadRequest("replaces: should be the ids of a job and its batch") from None


def _digest(text: str) -> str:
    # A browser rewrites the ends of lines.
    return fingerprint([text.replace("\r", "")])
