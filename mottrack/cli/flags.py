"""A command's flags and help, built by cyclopts from its settings classes."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import cyclopts

from mottrack.errors import InputError, SettingsError
from mottrack.jobs import Command
from mottrack.settings import REQUIRED, build, declared

_CONFIG_HELP = "A YAML file with any of these settings, such as `min_hits: 3`. Flags override it."


def parse_job(name: str, command: Command, tokens: Sequence[str]) -> Any:
    """The job that the flags describe, or None if they only asked for help."""
    flags = _flags_class(command.job)
    summary = inspect.getdoc(command.job)
    app = cyclopts.App(name=f"mottrack {name}", help=summary, default_command=flags, version_flags=[])
    try:
        chosen, bound, _ = app.parse_args(tokens, exit_on_error=False, print_error=False)
    except cyclopts.CycloptsError as error:
        raise SettingsError(str(error)) from None
    if chosen is not flags:
        chosen(*bound.args, **bound.kwargs)
        return None
    given = dict(bound.arguments)
    config = given.pop("config", None)
    if config is None:
        return build(command.job, given)

    from mottrack.formats.text import read_yaml

    stored = {name: value for name, value in read_yaml(config).items() if name not in given}
    try:
        job: Any = build(command.job, stored | given)
    except SettingsError as error:
        if any(str(error).startswith((f"{name} is ", f"unknown setting {name!r}")) for name in stored):
            raise InputError(config, None, str(error)) from None
        raise
    for value in vars(job).values():
        if isinstance(value, Path) and value.exists() and value.samefile(config):
            raise InputError(config, None, "is the settings file, and cannot be an input or output as well")
    return job


def _as_typed(hint: Any, tokens: Sequence[cyclopts.Token]) -> Any:
    """Leave conversion to the settings, so that flags, YAML and Python follow the same rules."""
    return [token.value for token in tokens] if hint == list[str] else tokens[-1].value


def _flags_class(job: type) -> type:
    """A flat dataclass with one field for each flag."""
    groups: dict[type, cyclopts.Group] = {}
    fields: list[tuple[str, Any, Any]] = []
    for owner, field, hint in declared(job):
        if field.name == "min_score" and any(name == field.name for name, *_ in fields):
            continue  # a reader and a tracker both take it, and mean the same
        details = field.metadata
        title = "Inputs and outputs" if owner is job else inspect.getdoc(owner) or ""
        group = groups.setdefault(owner, cyclopts.Group(title.splitlines()[0], sort_key=len(groups)))
        shown = list[str] if details["repeat"] else str if details["parse"] else hint
        is_switch = hint in (bool, bool | None)
        parameter = cyclopts.Parameter(
            help=details["doc"] + " Required." * (field.default is REQUIRED),
            alias=details["alias"],
            group=group,
            converter=None if is_switch else _as_typed,
            negative=None if is_switch and field.default is not False else "",
            allow_leading_hyphen=not details["positional"],
            show_default=field.default not in (None, (), REQUIRED) and field.default is not False,
        )
        default = None if field.default is REQUIRED else field.default
        spec = dataclasses.field(default=default, kw_only=not details["positional"])
        fields.append((field.name, Annotated[shown, parameter], spec))
    config = cyclopts.Parameter(help=_CONFIG_HELP, group=next(iter(groups.values())))
    fields.append(("config", Annotated[Path | None, config], dataclasses.field(default=None, kw_only=True)))
    return dataclasses.make_dataclass("Flags", fields)
