"""Read a setting from the file that its `_FILE` variable names, for the service and the client."""

from collections.abc import Mapping
from pathlib import Path

from camelcards.text import decode


def read_setting_file(
    variable: str, environment: Mapping[str, str], error_type: type[Exception]
) -> str | None:
    """Return the value, or None if no file is named. No error shows the path: it may be secret."""
    if not (path := environment.get(f"{variable}_FILE")):
        return None
    if environment.get(variable):
        raise error_type(f"{variable} and {variable}_FILE are both set. Keep one.")
    try:
        value = decode(Path(path).read_bytes()).text.strip()
    except OSError as error:
        raise error_type(f"{variable}_FILE: cannot read the file: {error.strerror}") from None
    if not value or not value.isprintable():
        raise error_type(f"{variable}_FILE: the file should hold the value, on one line")
    return value
