"""A command's flags and help, built by cyclopts from its settings classes."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import cyclopts

from mottrack.commands import COMMANDS
from mottrack.commands.batch import BATCHED
from mottrack.errors import InputError, NoEffectError, SettingsError
from mottrack.report import Progress, Report
from mottrack.settings import REQUIRED, build, declared

_CONFIG_HELP = "A YAML file with any of these settings, such as `min_hits: 3`. Flags override it."


def run_command(name: str, tokens: Sequence[str], progress: Progress) -> Report | None:
    """Run the command that the flags describe. None if they only asked for help."""
    if (typed := parse_flags(name, tokens)) is None:
        return None
    while True:
        try:
            return typed.command().run(progress)
        except NoEffectError as error:  # it comes before any work
            if error.name not in typed.stored:
                raise
            del typed.stored[error.name]


class Typed(NamedTuple):
    """jobs: the command and, for a batch, the one that it runs. stored: the settings of the file `config`."""

    jobs: list[type]
    given: dict[str, Any]
    config: Path | None
    stored: dict[str, Any]

    def command(self) -> Any:
        values, own = self.stored | self.given, {field.name for _, field, _ in declared(self.jobs[0])}
        shared = tuple((key, values.pop(key)) for key in sorted(values) if key not in own and len(self.jobs) > 1)
        try:
            job: Any = build(self.jobs[0], values)
        except SettingsError as error:
            starts = tuple(start for key in self.stored for start in (f"{key} is ", f"unknown setting {key!r}"))
            if self.config and str(error).startswith(starts):
                raise InputError(self.config, None, str(error)) from None
            raise
        return dataclasses.replace(job, shared=shared) if shared else job


def parse_flags(name: str, tokens: Sequence[str]) -> Typed | None:
    jobs = [COMMANDS[name][0]]
    if name == "batch" and tokens and tokens[0] in BATCHED:
        jobs.append(BATCHED[tokens[0]])
    flags = _flags_class(jobs)
    app = cyclopts.App(name=f"mottrack {name}", help=inspect.getdoc(jobs[0]), default_command=flags, version_flags=[])
    try:
        chosen, bound, _ = app.parse_args(tokens, exit_on_error=False, print_error=False)
    except cyclopts.CycloptsError as error:
        raise SettingsError(str(error)) from None
    if chosen is not flags:
        chosen(*bound.args, **bound.kwargs)
        return None
    given = dict(bound.arguments)
    config, stored = given.pop("config", None), {}
    if config is not None:
        from mottrack.formats.text import read_yaml

        stored = {key: value for key, value in read_yaml(config).items() if key not in given}
    return Typed(jobs, given, config, stored)


def _as_typed(hint: Any, tokens: Sequence[cyclopts.Token]) -> Any:
    """Leave conversion to the settings, so that flags, YAML and Python follow the same rules."""
    return [token.value for token in tokens] if hint == list[str] else tokens[-1].value


def _flags_class(jobs: list[type]) -> type:
    """A flat dataclass with one field for each flag. Of two settings with one name, the first is shown."""
    groups: dict[str, cyclopts.Group] = {}
    fields: list[tuple[str, Any, Any]] = []
    for job, (owner, field, hint) in [(each, entry) for each in jobs for entry in declared(each)]:
        if any(name == field.name for name, *_ in fields) or (field.metadata["positional"] and job is not jobs[0]):
            continue
        details = field.metadata
        title = "Inputs and outputs" if owner is job else (inspect.getdoc(owner) or "").splitlines()[0]
        group = groups.setdefault(title, cyclopts.Group(title, sort_key=len(groups)))
        shown = list[str] if details["repeat"] else str if details["parse"] else hint
        is_switch = hint in (bool, bool | None)
        parameter = cyclopts.Parameter(
            help=details["doc"] + (" Required." if field.default is REQUIRED else ""),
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
