"""`honor decode`: print what an E2 message holds."""

import re
import sys
from typing import Annotated, Literal

import typer

from honor.errors import InputError
from honor_cli import options, output

_MAX_TEXT_BYTES = 2_000_000


def command(
    hex_text: Annotated[
        str,
        typer.Argument(metavar="HEX", help="The octets in hex, or - to read standard input."),
    ],
    type_name: Annotated[
        str,
        typer.Option(
            "--type",
            help="E2AP-PDU, or a service model's type such as E2SM-KPM-IndicationMessage. "
            "UL-DCCH-Message reads an RRC MeasurementReport.",
        ),
    ] = "E2AP-PDU",
    dialect: Annotated[
        Literal["standard", "ns-o-ran", "orange"],
        typer.Option(case_sensitive=False, help="Who wrote the octets."),
    ] = "standard",
    e2ap: Annotated[
        int | None,
        typer.Option(min=1, max=3, help="E2AP's major version, where the PDU does not show it."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Decode an E2AP PDU, a KPM or RC value, or an RRC MeasurementReport."""
    import yaml

    from honor.e2.codec import E2Error
    from honor.e2.describe import TYPES, describe

    known = {name.lower(): name for name in TYPES}
    if type_name.lower() not in known:
        raise InputError(f"--type: {type_name!r} is not one of {', '.join(TYPES)}")
    data = _octets(_standard_input() if hex_text == "-" else hex_text)
    version: Literal[1, 2] | None = None if e2ap is None else 1 if e2ap == 1 else 2
    try:
        value = describe(data, known[type_name.lower()], dialect, version)
    except E2Error as error:
        raise InputError(f"HEX: {error} (check --type, --dialect and --e2ap)") from None
    if json:
        output.print_json(value)
    else:
        print(yaml.safe_dump(value, sort_keys=False, default_flow_style=None, width=100), end="")


def _standard_input() -> str:
    text = sys.stdin.buffer.read(_MAX_TEXT_BYTES + 1)
    if len(text) > _MAX_TEXT_BYTES:
        raise InputError(f"HEX: standard input is over {_MAX_TEXT_BYTES} bytes")
    return text.decode("utf-8-sig", "replace")


def _octets(text: str) -> bytes:
    """Hex as Wireshark, logs and C arrays write it."""
    if short := re.search(r"(?i)\b0x[0-9a-f]\b", text):
        raise InputError(f"HEX: {short[0]!r} is not whole octets: write two digits for each")
    digits = re.sub(r"(?i)\b0x|\\x|[\s:,]", "", text)
    if wrong := re.search(r"[^0-9a-fA-F]", digits):
        raise InputError(f"HEX: {wrong[0]!r} is not a hex digit")
    if not digits or len(digits) % 2:
        raise InputError(f"HEX: {len(digits)} hex digits do not make a message of whole octets")
    return bytes.fromhex(digits)
