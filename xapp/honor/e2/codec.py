"""PER through asn1tools, behind one error type."""

from functools import cached_property
from importlib.resources import files
from typing import TYPE_CHECKING, Any, TypeAlias

from honor.cells import NCI_BITS, Cell, nci_of, nr_cgi, plmn_of

if TYPE_CHECKING:  # The package of E2AP imports this module.
    from honor.e2.e2ap.messages import Cause

Tree: TypeAlias = Any
"""An asn1tools value: a dict per SEQUENCE, a list per SEQUENCE OF, (name, value) per CHOICE."""
Bits: TypeAlias = tuple[bytes, int]

MAX_PDU_BYTES = 256 * 1024  # The largest buffer of any OSC E2 termination.


class E2Error(Exception):
    """Bytes that cannot be read, a value that cannot be written, or a node that cannot be used."""


class Refused(E2Error):
    """A request that a node turns down, with the cause for its answer."""

    def __init__(self, cause: "Cause", reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


class boundary:
    """Turn whatever foreign bytes provoke into an E2Error. asn1tools raises many kinds."""

    __slots__ = ("_what",)  # A class costs a quarter of a generator, and each message enters one.

    def __init__(self, what: str) -> None:
        self._what = what

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, E2Error):
            raise E2Error(f"{self._what}: {str(error)[:300] or type(error).__name__}") from error


class Schema:
    """Files of `asn1/` as one module, compiled at first use.

    `strict` checks ranges in what is read too, for values that an answer must repeat.
    """

    def __init__(self, *names: str, strict: bool = False, aligned: bool = True) -> None:
        self._names, self._strict, self._aligned = ("nodes", *names), strict, aligned

    @cached_property
    def compiled(self) -> Any:
        import asn1tools

        folder = files("honor.e2") / "asn1"
        body = "".join((folder / f"{name}.asn").read_text("ascii") for name in self._names)
        text = f"Honor DEFINITIONS AUTOMATIC TAGS ::= BEGIN\n{body}END"
        return asn1tools.compile_string(text, "per" if self._aligned else "uper")

    def encode(self, type_name: str, value: Tree) -> bytes:
        compiled = self.compiled
        with boundary(f"cannot encode {type_name}"):
            # Unchecked, a value out of range comes out as wrong bytes and no error.
            encoded = compiled.encode(type_name, value, check_types=False, check_constraints=True)
        return bytes(encoded)

    def decode(self, type_name: str, data: bytes) -> Tree:
        if len(data) > MAX_PDU_BYTES:
            raise E2Error(f"{type_name} of {len(data)} bytes is over the {MAX_PDU_BYTES} allowed")
        compiled = self.compiled
        with boundary(f"not a valid {type_name}"):
            return compiled.decode(type_name, data, check_constraints=self._strict)

    def decode_exactly(self, type_name: str, data: bytes) -> Tree:
        """Also refuse bytes after the value's end, which asn1tools ignores."""
        value = self.decode(type_name, data)
        try:
            self.decode(type_name, data[:-1])
        except E2Error:
            return value
        raise E2Error(f"not a valid {type_name}: bytes follow its end")


def to_bits(value: int, length: int) -> Bits:
    """asn1tools holds a bit string left-aligned in whole octets."""
    if not 0 <= value < 1 << length:
        raise E2Error(f"{value} does not fit {length} bits")
    return (value << -length % 8).to_bytes((length + 7) // 8), length


def from_bits(bits: Bits) -> int:
    octets, length = bits
    return int.from_bytes(octets) >> 8 * len(octets) - length


def to_cgi(cell: Cell) -> Tree:
    return {"plmn": plmn_of(cell), "nci": to_bits(nci_of(cell), NCI_BITS)}


def from_cgi(cgi: Tree) -> Cell:
    return nr_cgi(cgi["plmn"], from_bits(cgi["nci"]))


def present(members: dict[str, Tree]) -> Tree:
    """A SEQUENCE without the optional members that are `None`."""
    return {name: value for name, value in members.items() if value is not None}
