"""Everything that a program may rely on, a line each.

The last release keeps a copy in its folder. After adding to it on purpose:
    .venv/bin/python -m tests.released.surface
"""

import inspect
import typing
from pathlib import Path

import typer.main
from pydantic import BaseModel

import camelcards
import camelcards.client
import camelcards.testing
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import PREFIX, Settings
from camelcards_api.app import create_app
from camelcards_cli.main import app

SURFACE = Path(__file__).with_suffix(".txt")
[LAST_RELEASE] = (file.parent for file in SURFACE.parent.glob("*/surface.txt"))


def current_surface():
    return {*_library(), *commands(), *settings(), *_http()}


def settings():
    return [f"{PREFIX}{name.upper()}" for name in (*Settings.model_fields, "url", "api_key")]


def openapi_document():
    runtime = Runtime(Settings(database_url="sqlite:///never-opened", broker_url=None))
    return create_app(runtime, allow_anonymous=False).openapi()


def routes():
    for path, operations in openapi_document()["paths"].items():
        for method, operation in operations.items():
            yield f"{method.upper()} {path}", operation


def commands(command=None, path="camelcards"):
    command = command or typer.main.get_command(app)
    yield path
    for parameter in command.params:
        flags = [*parameter.opts, *parameter.secondary_opts]
        yield from (f"{path} {flag}" for flag in flags if flag.startswith("-"))
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, f"{path} {name}")


def _http():
    for route, operation in routes():
        yield route
        named = (each for each in operation.get("parameters", []) if each["in"] != "path")
        yield from (f"{route} {each['name']}=" for each in named)
    for name, schema in openapi_document()["components"]["schemas"].items():
        yield from (f"JSON {name}.{field}" for field in schema.get("properties", {}))


def _library():
    for module in (camelcards, camelcards.client, camelcards.testing):
        for name in module.__all__:
            yield from _described(f"{module.__name__}.{name}", getattr(module, name))


def _described(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from _parameters(name, thing)
    elif inspect.isclass(thing):
        if thing is camelcards.client.Client:
            yield from _parameters(name, thing.__init__)
        yield from (f"{name}.{field}" for field in _fields(thing))
        for member, value in _members(thing):
            if not member.startswith(("_", "model_")):
                yield from _described(f"{name}.{member}", value)


def _members(kind):
    ours = (each for each in kind.__mro__ if each.__module__.startswith("camelcards"))
    return (member for each in ours for member in vars(each).items())


def _fields(kind):
    return kind.model_fields if issubclass(kind, BaseModel) else inspect.get_annotations(kind)


def _parameters(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(parameters):
        if parameter.kind is parameter.VAR_KEYWORD:
            [keywords] = typing.get_args(parameter.annotation)
            yield from (f"{name}({keyword}=...)" for keyword in keywords.__annotations__)
            continue
        place = "" if parameter.kind is parameter.KEYWORD_ONLY else f"{position}: "
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"{name}({place}{parameter.name}{default})"


if __name__ == "__main__":
    SURFACE.write_text("".join(f"{line}\n" for line in sorted(current_surface())))
