"""Nodes that speak standard KPM and RC: ours, and any other through its settings."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from math import ceil

from honor._core import KpmReader
from honor.cells import NCI_BITS, Cell, format_cell, nr_cgi
from honor.e2 import kpm, profile, quick, rc
from honor.e2.codec import E2Error, boundary
from honor.e2.dialect import (
    HEARTBEAT,
    UE_REPORTS,
    KpmDialect,
    NodeInfo,
    Part,
    RcControl,
    Subscription,
)
from honor.e2.e2ap.messages import Action, Indication
from honor.e2.functions import Styles, control_function, functions, monitor_functions
from honor.e2.kpm import Column, Record
from honor.e2.settings import NodeSettings
from honor.e2.ue import UeId, Vehicles
from honor.e2.units import UNITS
from honor.reports import NO_CELL, QUANTITIES, SCALARS, Report, ReportKind

_CELLS_PER_SUBSCRIPTION = 8  # Two actions each, of E2AP's 16
_MAX_CELLS = 127  # Two action ids each, of 255
_NCI = "{nci}"
SECONDARY = "secondary"
_FIELDS = (*QUANTITIES, *SCALARS, SECONDARY)
_PER_CELL = frozenset(quantity.value for quantity in QUANTITIES)
_KEPT_HEARTBEAT_OCTETS = 1024  # Thousands of longer ones would fill the memory.
_QUIET_HEARTBEATS = 3  # So many in a row span a whole period, whichever indication comes first.


_Meaning = tuple[str, Cell | None]
"""Our field, and the cell that the measurement's name holds."""


class Standard(KpmDialect):
    def __init__(self, node: NodeInfo, settings: NodeSettings, vehicles: Vehicles) -> None:
        super().__init__(node, settings, {**profile.NAMES, "connected_ues": profile.CONNECTED_UES})
        self.vehicles = vehicles
        for field, unit, code in (
            ("sinr_db", settings.sinr_unit, "ss-sinr"),
            ("rsrp_dbm", settings.rsrp_unit, "ss-rsrp"),
            ("rsrq_db", settings.rsrq_unit, "ss-rsrq"),
        ):
            is_default_name = self.names.get(field) == profile.NAMES[field]
            self._units[field] = unit or (code if is_default_name else "dB")
        self._kpm_function, styles = _monitor(node)
        self.cells = settings.cells or self._announced_cells(node)
        if len(self.cells) > _MAX_CELLS:
            raise E2Error(f"{node.name} has over {_MAX_CELLS} cells: set `cells` to the road's")

        self._offered = styles[kpm.UE_STYLE]
        # KPM 3 and 4 share one OID, so only a setting or a name of our profile tells them apart.
        is_ours = profile.REPORTED_UES in styles.get(kpm.NODE_STYLE, ())
        self._has_labels = (settings.kpm_version or (4 if is_ours else None)) == 4
        self._meanings = self._learn_names(node.id.plmn)
        counts = (profile.REPORTED_UES, self.names.get("connected_ues"))
        self._counts = [name for name in counts if name and name in styles.get(kpm.NODE_STYLE, ())]
        if not self._counts:
            self.notes.append(
                f"{node.name} does not report {counts[1] or profile.CONNECTED_UES} in KPM style 1, "
                "so a cell without vehicles looks silent and is no target"
            )
        self._ask_for(())
        self._heartbeats_since_ues = Counter[Cell]()

        control_id, services = None, rc.FunctionDefinition({})
        try:
            control_id, services = control_function(node) or (None, services)
        except E2Error as error:
            self.notes.append(f"{node.name} cannot be steered: its RC function is {error}")
        self.rc_function = control_id if services.offers(rc.Service.HANDOVER) else None
        self.clusters = profile.SECONDARY_CELL in self._offered and all(
            services.offers(service) for service in rc.Service
        )

    def _ask_for(self, columns: tuple[Column, ...]) -> None:
        self.asked, number_of = columns, self.vehicles.number_of
        limits = profile.MAX_LATENCY_MS, profile.MAX_COUNT, profile.MAX_UE_CELLS
        self._reader = KpmReader(
            {
                name: (_FIELDS.index(field), cell or 0)
                for name, (field, cell) in self._meanings.items()
                if isinstance(name, str)
            },
            [(str(name), NO_CELL if cell is None else cell) for name, cell, _ in columns],
            [UNITS[self._units.get(quantity, "dB")] for quantity in QUANTITIES],
            (self._latency_units_per_ms, *limits),
            lambda octets: number_of(quick.ue_id(octets)),
        )

    def _announced_cells(self, node: NodeInfo) -> tuple[Cell, ...]:
        if cells := node.served_cells():
            return tuple(cells)
        cell = rc.first_cell(node.id.plmn, node.id.id, node.id.bits)
        self.notes.append(
            f"{node.name} lists no cells in its E2 setup, so {format_cell(cell)} is assumed; "
            "set `cells` if that is wrong"
        )
        return (cell,)

    def _learn_names(self, plmn: bytes) -> dict[str | int, _Meaning]:
        """Per name and id that the node offers: our field, and the cell that the name holds."""
        wanted = {self.names[field]: field for field in profile.NAMES if field in self.names}
        wanted[profile.SECONDARY_CELL] = SECONDARY
        numbered = {
            field: re.compile(re.escape(name).replace(re.escape(_NCI), r"(\d{1,11})", 1))
            for name, field in wanted.items()
            if field in _PER_CELL and _NCI in name
        }
        if (blocks := self.names.get("tb_total")) and blocks not in self._offered:
            layer = re.compile(re.escape(blocks) + r"\.\d+")  # TS 28.552: one count for each layer
            wanted |= dict.fromkeys(filter(layer.fullmatch, self._offered), "tb_total")
        meanings: dict[str | int, _Meaning] = {}
        for name, measurement_id in self._offered.items():
            if name in wanted and self._can_ask(name, wanted[name]):
                meanings[name] = wanted[name], None
            for field, pattern in numbered.items():
                if (match := pattern.fullmatch(name)) and not int(match[1]) >> NCI_BITS:
                    meanings[name] = field, nr_cgi(plmn, int(match[1]))
            if name in meanings and measurement_id is not None:
                meanings[measurement_id] = meanings[name]
        return meanings

    def _can_ask(self, name: str, field: str) -> bool:
        if field not in _PER_CELL or self._has_labels:
            return True
        advice = f"give `names.{field}` a name with {_NCI} in it"
        if self.settings.kpm_version:
            self.note(f"{self.name} cannot label {name} with a cell before KPM 4: {advice}")
            return False
        self.note(
            f"{self.name} is not asked for the neighbours' {name}: "
            f"set `kpm_version: 4` if it takes cell labels, or {advice}"
        )
        return True

    @cached_property
    def offers(self) -> frozenset[str]:
        return frozenset(field for field, _ in self._meanings.values()) - {SECONDARY}

    def subscriptions(
        self, road_cells: Sequence[Cell] = (), period_ms: int = 100
    ) -> tuple[Subscription, ...]:
        self._ask_for(self._choose_columns(sorted(road_cells), period_ms))
        counts = tuple(Column(name) for name in self._counts)
        actions: list[list[Action]] = []
        for index, cell in enumerate(self.cells):
            own = [Action(2 * index + 1, self._ue_action(self.asked, cell, period_ms))]
            if counts:
                heartbeat = kpm.ActionDefinition(kpm.NODE_STYLE, counts, period_ms, cell)
                own.append(Action(2 * index + 2, kpm.encode_action(heartbeat)))
            if index % _CELLS_PER_SUBSCRIPTION == 0:
                actions.append([])
            actions[-1] += own
        trigger = kpm.encode_trigger(period_ms)
        return tuple(Subscription(self._kpm_function, trigger, tuple(each)) for each in actions)

    def _choose_columns(self, road: Sequence[Cell], period_ms: int) -> tuple[Column, ...]:
        """The road by cell labels if it fits. Otherwise the node names the cells in each report."""
        named = [
            (name, field, cell)
            for name, (field, cell) in self._meanings.items()
            if isinstance(name, str) and (cell is None or cell in road or not road)
        ]
        if not named:
            raise E2Error(f"{self.name} offers none of {', '.join(self.names.values())}")
        unlabelled = tuple(Column(name) for name, _, _ in named)
        labelled = tuple(
            Column(name, label)
            for name, field, cell in named
            for label in (road if field in _PER_CELL and cell is None and road else (None,))
        )
        # Each label takes over 16 octets, so a long road need not be tried.
        short = len(road) * 16 < profile.MAX_DEFINITION_BYTES and not self.clusters
        for columns in (labelled, unlabelled) if short and self._has_labels else (unlabelled,):
            size = len(self._ue_action(columns, self.cells[0], period_ms))
            if size <= profile.MAX_DEFINITION_BYTES:
                return columns
        raise E2Error(
            f"the measurements of {self.name} take {size} bytes to ask for, and the subscription "
            f"manager holds {profile.MAX_DEFINITION_BYTES}: leave some out in `names`"
        )

    def _ue_action(self, columns: tuple[Column, ...], cell: Cell, period_ms: int) -> bytes:
        test = kpm.Condition("sNSSAI", "equal", bytes.fromhex(self.settings.slice))
        definition = kpm.ActionDefinition(kpm.UE_STYLE, columns, period_ms, cell, (test,))
        return kpm.encode_action(definition)

    def _read(self, indication: Indication) -> Part:
        index, is_heartbeat = divmod(indication.action - 1, 2)
        if indication.function != self._kpm_function or not 0 <= index < len(self.cells):
            raise E2Error(
                f"{self.name} sent action {indication.action} of function {indication.function}, "
                "which was not asked for"
            )
        cell = self.cells[index]
        time_ms = _time_ms(indication.header, self.settings.kpm_version)
        if self.settings.time_stamp == "arrival":
            time_ms = None
        if is_heartbeat:
            return Part(time_ms, cell, HEARTBEAT, self._ue_count(cell, indication))
        self._heartbeats_since_ues[cell] = 0
        return Part(time_ms, cell, UE_REPORTS, None, indication.message)

    def finish(self, part: Part) -> Part:
        if part.unread is None or part.cell is None:
            return part
        message, part.unread = part.unread, None
        with boundary("not a valid report"):
            if read := self._reader.read(part.cell, message):
                part.rows, part.vehicles, impossible = read
                for place, quantity in enumerate(QUANTITIES) if impossible else ():
                    if impossible >> place & 1:
                        self.note_impossible(quantity)
                return part
            return part.hold([self._read_ue(part.cell, ue) for ue in kpm.decode_message(message)])

    def _ue_count(self, cell: Cell, heartbeat: Indication) -> int | None:
        is_short = len(heartbeat.message) <= _KEPT_HEARTBEAT_OCTETS
        count = (_known_count if is_short else _first_count)(heartbeat.message)
        if profile.REPORTED_UES in self._counts:
            return count
        # RRC.ConnMean is a mean over every slice, and style 4 sends nothing where no UE matches.
        self._heartbeats_since_ues[cell] += 1
        return 0 if count == 0 or self._heartbeats_since_ues[cell] >= _QUIET_HEARTBEATS else None

    def _read_ue(self, cell: Cell, report: kpm.Report) -> tuple[Report, UeId]:
        vehicle = self.vehicles.number_of(report.ue) if report.ue else None
        if vehicle is None or report.ue is None:
            form = report.ue.form if report.ue else "no UE"
            raise E2Error(f"{self.name} reports {form}, and a vehicle needs its AMF UE NGAP id")
        columns, row = report.columns or self.asked, _last_reliable(report)
        if not row:
            self.note(f"{self.name} flags some reports as incomplete, and those are not used")
            return Report(vehicle, (cell,), kind=ReportKind.PARTIAL), report.ue
        if len(row) != len(columns):
            raise E2Error(f"{self.name} sent {len(row)} records for {len(columns)} measurements")
        levels: dict[str, dict[Cell, Record]] = {}
        values: dict[str, Record] = {}
        members = set()
        for (name, label, narrowed), value in zip(columns, row, strict=True):
            if value is None or narrowed or name not in self._meanings:
                continue
            field, named_cell = self._meanings[name]
            if field in _PER_CELL:
                records, measured = levels.setdefault(field, {}), label or named_cell or cell
                if measured in records:
                    raise E2Error(f"{self.name} sent {name} twice for one cell: is it KPM 4?")
                records[measured] = value
            elif field != SECONDARY:
                if label in (None, cell):
                    layers = values.get(field) if field == "tb_total" else None
                    values[field] = value + (layers or 0)
            elif value and label not in (None, cell):
                members.add(label or cell)
        return self._report(vehicle, (cell, *sorted(members)), levels, values), report.ue

    def is_whole(self, kinds: Collection[str], ues: int, ue_count: int | None) -> bool:
        if ue_count is not None:
            return ues >= ue_count
        return UE_REPORTS in kinds and profile.REPORTED_UES not in self._counts

    def controls(
        self, ue: UeId, source: tuple[Cell, ...], target: tuple[Cell, ...]
    ) -> tuple[RcControl, ...]:
        function = self.rc_function
        if function is None:
            raise E2Error(f"{self.name} offers no RC handover control")
        steps = {
            rc.Service.RELEASE: [cell for cell in source[1:] if cell not in target],
            rc.Service.HANDOVER: [target[0]] if target[0] != source[0] else [],
            rc.Service.ADD: [cell for cell in target[1:] if cell not in source[1:]],
        }
        if not self.clusters and (steps[rc.Service.RELEASE] or steps[rc.Service.ADD]):
            raise E2Error(f"{self.name} offers no RC dual connectivity control")
        encoding = self.settings.target_cell
        return tuple(
            RcControl(
                function, rc.encode_header(ue, service), rc.encode_message(service, cell, encoding)
            )
            for service, cells in steps.items()
            for cell in cells
        )


def _monitor(node: NodeInfo) -> tuple[int, Styles]:
    for function_id, styles in monitor_functions(node):
        if kpm.UE_STYLE in styles:
            return function_id, styles
    for function in functions(node, kpm.SHORT_NAME, "2"):
        try:
            kpm.decode_function(function.definition)
        except E2Error as error:
            raise E2Error(f"the KPM function of {node.name} is {error}") from error
        raise E2Error(f"{node.name} reports nothing per UE: it lacks KPM report style 4")
    raise E2Error(f"{node.name} offers no E2SM-KPM function")


def _last_reliable(report: kpm.Report) -> Sequence[Record]:
    return next(filter(None, reversed(report.rows)), ())


# The nodes of a road send the same few headers and heartbeats, so these are looked up.
@lru_cache(maxsize=16)
def _time_ms(header: bytes, version: kpm.Version | None) -> int | None:
    stamp = kpm.decode_header(header, version)
    return kpm.ntp_time_ms(stamp) if len(stamp) == 8 else None


def _first_count(message: bytes) -> int | None:
    reports = kpm.decode_message(message)
    row = _last_reliable(reports[0]) if reports else ()
    count = row[0] if row else None
    return ceil(count) if count is not None and 0 <= count <= profile.MAX_COUNT else None


_known_count = lru_cache(maxsize=4096)(_first_count)
