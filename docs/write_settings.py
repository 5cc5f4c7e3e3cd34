"""Writes settings.md from the xApp's settings. Run: python docs/write_settings.py"""

import json
from pathlib import Path

from pydantic import BaseModel

from honor.service.settings import XappSettings

PAGE = Path(__file__).with_name("settings.md")
INTRODUCTION = """# Settings

<!-- docs/write_settings.py writes this page from the code. -->

These are all of the xApp's settings. [Configuration](configuration.md) says where to set them and
how they work together. A cell is written as its PLMN octets and its NR cell identity in hex, as in
`00f110-000000011`.
"""
TITLES = {"XappSettings": "Steering and the road"}


def section(group: type[BaseModel]) -> str:
    """The settings that this class adds to those of its bases."""
    own = [name for name in vars(group).get("__annotations__", {}) if name in group.model_fields]
    if not own:
        return ""
    defaults = group.model_construct().model_dump(mode="json")
    title = TITLES.get(group.__name__) or str(group.__doc__).splitlines()[0].rstrip(".")
    rows = (
        f"| `{name}` | {shown(defaults[name])} | {' '.join(meaning(group, name).split())} |\n"
        for name in own
    )
    return f"\n## {title}\n\n| Key | Default | Meaning |\n|---|---|---|\n{''.join(rows)}"


def meaning(group: type[BaseModel], name: str) -> str:
    if not (text := group.model_fields[name].description):
        raise ValueError(f"the setting {name} has no description")
    return text


def shown(default: object) -> str:
    if default in (None, [], {}):
        return "not set"
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"


def page() -> str:
    groups = [group for group in XappSettings.__mro__ if group.__module__.startswith("honor.")]
    return INTRODUCTION + "".join(map(section, groups))


if __name__ == "__main__":
    PAGE.write_text(page())
