"""Write docs/settings.md, and the table of constants in docs/method.md, from the code: python tools/settings_page.py"""

import inspect
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from mottrack.boxes.constants import CONSTANTS
from mottrack.commands import COMMANDS
from mottrack.settings import REQUIRED, declared, flag

PAGE = Path(__file__).resolve().parents[1] / "docs" / "settings.md"
METHOD = PAGE.with_name("method.md")
CONSTANTS_HEADER = "| Constant | Value | Unit | Reason |\n"
INTRODUCTION = """# Settings

`--max-age-s 4` on the command line is `max_age_s: 4` in a `--config` file, and `max_age_s=4` in Python.
`tools/settings_page.py` writes this page.
"""


def _row(field: Any, hint: Any) -> str:
    details, default = field.metadata, field.default
    name = field.name.upper() if details["positional"] else flag(field.name)
    literal = next((kind for kind in (hint, *get_args(hint)) if get_origin(kind) is Literal), None)
    choices = f" One of {', '.join(f'`{choice}`' for choice in get_args(literal))}." if literal else ""
    if isinstance(default, tuple):
        default = ",".join(map(str, default[0] if default and details["repeat"] else default)) or None
    shown = "required" if default is REQUIRED else "" if default is None else f"`{str(default).lower()}`"
    return f"| `{name}` | {shown} | {details['doc'].replace('|', '/')}{choices} |"


def page() -> str:
    """A section for each command's own settings, and one for each group that commands share."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    users: dict[tuple[str, str], dict[str, None]] = {}
    for name, (command, _) in COMMANDS.items():
        for owner, field, hint in declared(command):
            topic = (inspect.getdoc(owner) or "").splitlines()[0]
            key = ("", name) if owner is command or topic == "Inputs and outputs" else (topic, owner.__module__)
            rows.setdefault(key, {})[field.name] = _row(field, hint)
            users.setdefault(key, {})[f"`{name}`"] = None
    parts = [INTRODUCTION]
    for key, table in rows.items():
        commands = ", ".join(users[key])
        title = f"{key[0]}: {commands}" if key[0] else commands
        parts.append("\n".join([f"## {title}\n", "| Flag | Default | Means |", "|---|---|---|", *table.values(), ""]))
    return "\n".join(parts)


def method_page() -> str:
    """The page as it is, up to its last table."""
    rows = [f"| `{name}` | {each.value:g} | {each.unit} | {each.reason} |\n" for name, each in CONSTANTS.items()]
    text = METHOD.read_text("utf-8").partition(CONSTANTS_HEADER)[0]
    return "".join([text, CONSTANTS_HEADER, "|---|---|---|---|\n", *rows])


if __name__ == "__main__":
    METHOD.write_text(method_page(), encoding="utf-8")
    PAGE.write_text(page(), encoding="utf-8")
