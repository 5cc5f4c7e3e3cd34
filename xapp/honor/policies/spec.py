"""How users name a policy and its settings: `honor[care=2;model=road.onnx]`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from honor.errors import InputError


class PolicySettings(BaseModel):
    """The base of each policy's settings. By itself, those of a policy that has none."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


S = TypeVar("S", bound=PolicySettings)


@dataclass(frozen=True)
class PolicySpec:
    name: str
    settings: Mapping[str, str]

    def __str__(self) -> str:
        pairs = ";".join(f"{key}={value}" for key, value in self.settings.items())
        return f"{self.name}[{pairs}]" if pairs else self.name

    def validated(self, kind: type[S]) -> S:
        try:
            return kind.model_validate(self.settings)
        except ValidationError as error:
            fault = error.errors()[0]
            known = ", ".join(kind.model_fields) or "none"
            cause = fault["msg"].lower()
            if fault["type"] == "extra_forbidden":
                cause = f"no such setting (it has {known})"
            raise InputError(f"policy {self}: {fault['loc'][0]}: {cause}") from None


def parse(text: str) -> PolicySpec:
    match = re.fullmatch(r"([^\[\]\s]+)\s*(?:\[(.*)\])?", text.strip())
    inner = (match[2] or "") if match else ""
    pairs = [part.partition("=") for part in inner.split(";") if part.strip()]
    if not match or not all(equals for _, equals, _ in pairs):
        raise InputError(f"policy {text!r}: write a name, or name[setting=value;setting=value]")
    name = match[1] if ":" in match[1] else match[1].lower()
    return PolicySpec(name, {key.strip(): value.strip() for key, _, value in pairs})
