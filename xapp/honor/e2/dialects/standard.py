"""Nodes that speak standard KPM and RC: ours, and any other through its settings."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from math import ceil

from honor.cells import Cell, format_cell, nr_cgi
from honor.e2 import f1, kpm, profile, quick, rc
from honor.e2.codec import E2Error
from honor.e2.dialect import HEARTBEAT, UE_REPORTS, Dialect, NodeInfo, Part, RcControl, Subscription
from honor.e2.e2ap.messages import Action, Indication, RanFunction
from honor.e2.kpm import Column, Record
from honor.e2.settings import NodeSettings
from honor.e2.ue import UeId
from honor.snapshot import MEASUREMENTS, VehicleReport

_CELLS_PER_SUBSCRIPTION = 8  # Two actions each, of E2AP's 16
_MAX_CELLS = 127  # Two action ids each, of 255
_NCI = "{nci}"
_SECONDARY = "secondary"


class Standard(Dialect):
    def __init__(self, node: NodeInfo, settings: NodeSettings) -> None:
        names = {**profile.NAMES, "connected_ues": profile.CONNECTED_UES}
        super().__init__(node, settings, names, "dB")
        monitor = _function(node, kpm.SHORT_NAME, "2")
        if monitor is None:
            raise E2Error(f"{node.name} offers no E2SM-KPM function")
        self._kpm_function = monitor.id
        try:
            styles = kpm.decode_function(monitor.definition).styles
        except E2Error as error:
            raise E2Error(f"the KPM function of {node.name} is {error}") from error
        if kpm.UE_STYLE not in styles:
            raise E2Error(f"{node.name} reports nothing per UE: it lacks KPM report style 4")
        self.cells = settings.cells or self._announced_cells(node)
        if len(self.cells) > _MAX_CELLS:
            raise E2Error(f"{node.name} has over {_MAX_CELLS} cells: set `cells` to the road's")

        self._offered = styles[kpm.UE_STYLE]
        self._meanings = self._learn_names(node.id.plmn)
        counts = (profile.REPORTED_UES, self.names.get("connected_ues"))
        self._counts = [name for name in counts if name and name in styles.get(kpm.NODE_STYLE, ())]
        if not self._counts:
            self.notes.append(
                f"{node.name} does not report {counts[1] or profile.CONNECTED_UES} in KPM style 1, "
                "so a cell without vehicles looks silent and is no target"
            )
        self._columns: tuple[Column, ...] = ()

        control = _function(node, rc.SHORT_NAME, "3")
        services = rc.FunctionDefinition({})
        try:
            services = rc.decode_function(control.definition) if control else services
        except E2Error as error:
            self.notes.append(f"{node.name} cannot be steered: its RC function is {error}")
        self.rc_function = control.id if control and services.offers(rc.Service.HANDOVER) else None
        self.clusters = profile.SECONDARY_CELL in self._offered and all(
            services.offers(service) for service in rc.Service
        )

    def _announced_cells(self, node: NodeInfo) -> tuple[Cell, ...]:
        cells: list[Cell] = []
        for request in node.f1_setups:
            with suppress(E2Error):  # Several nodes put a placeholder there.
                cells += f1.served_cells(request)
        if cells:
            return tuple(dict.fromkeys(cells))
        cell = rc.first_cell(node.id.plmn, node.id.id, node.id.bits)
        self.notes.append(
            f"{node.name} lists no cells in its E2 setup, so {format_cell(cell)} is assumed; "
            "set `cells` if that is wrong"
        )
        return (cell,)

    def _learn_names(self, plmn: bytes) -> dict[str | int, tuple[str, Cell | None]]:
        """Per name and id that the node offers: our field, and the cell that the name holds."""
        wanted = {self.names[field]: field for field in MEASUREMENTS if field in self.names}
        wanted[profile.SECONDARY_CELL] = _SECONDARY
        sinr = self.names.get("sinr_db", "")
        numbered = re.compile(re.escape(sinr).replace(re.escape(_NCI), r"(\d{1,10})", 1))
        meanings: dict[str | int, tuple[str, Cell | None]] = {}
        for name, measurement_id in self._offered.items():
            if _NCI in sinr and (match := numbered.fullmatch(name)):
                meanings[name] = "sinr_db", nr_cgi(plmn, int(match[1]))
            elif name in wanted:
                meanings[name] = wanted[name], None
            if name in meanings and measurement_id is not None:
                meanings[measurement_id] = meanings[name]
        if self.settings.kpm_version in (2, 3) and sinr in meanings:
            meanings = {key: value for key, value in meanings.items() if value[0] != "sinr_db"}
            self.notes.append(
                f"{self.name} cannot label {sinr} with a cell before KPM 4: "
                f"give `names.sinr_db` a name with {_NCI} in it"
            )
        return meanings

    @property
    def offers(self) -> frozenset[str]:
        return frozenset(field for field, _ in self._meanings.values()) - {_SECONDARY}

    def subscriptions(
        self, road_cells: Sequence[Cell] = (), period_ms: int = 100
    ) -> tuple[Subscription, ...]:
        self._columns = self._choose_columns(sorted(road_cells), period_ms)
        counts = tuple(Column(name) for name in self._counts)
        actions: list[list[Action]] = []
        for index, cell in enumerate(self.cells):
            own = [Action(2 * index + 1, self._ue_action(self._columns, cell, period_ms))]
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
            for label in (road if field == "sinr_db" and cell is None and road else (None,))
        )
        # Each label takes over 16 octets, so a long road need not be tried.
        short = len(road) * 16 < profile.MAX_DEFINITION_BYTES and not self.clusters
        for columns in (labelled, unlabelled) if short else (unlabelled,):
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
            count = _first_count(indication.message)
            # RRC.ConnMean is a mean, and over every slice: only its zero tells how many follow.
            exact = profile.REPORTED_UES in self._counts
            return Part(time_ms, cell, HEARTBEAT, ue_count=count if exact or count == 0 else None)
        reports = _decode(indication.message)
        vehicles = [self._read_ue(cell, report) for report in reports]
        ue_ids = tuple(report.ue for report in reports if report.ue)
        return Part(time_ms, cell, UE_REPORTS, tuple(vehicles), ue_ids)

    def _read_ue(self, cell: Cell, report: kpm.Report) -> VehicleReport:
        vehicle = report.ue.amf_ue_ngap_id if report.ue else None
        if vehicle is None:
            form = report.ue.form if report.ue else "no UE"
            raise E2Error(f"{self.name} reports {form}, and a vehicle needs its AMF UE NGAP id")
        columns, row = report.columns or self._columns, report.rows[-1]
        if len(row) != len(columns):
            raise E2Error(f"{self.name} sent {len(row)} records for {len(columns)} measurements")
        sinrs: list[tuple[Cell, Record]] = []
        values: dict[str, Record] = {}
        members = set()
        for (name, label, narrowed), value in zip(columns, row, strict=True):
            if value is None or narrowed or name not in self._meanings:
                continue
            field, named_cell = self._meanings[name]
            if field == "sinr_db":
                sinrs.append((label or named_cell or cell, value))
            elif field != _SECONDARY:
                if label in (None, cell):
                    values[field] = value
            elif value and label not in (None, cell):
                members.add(label or cell)
        return self._vehicle_report(vehicle, (cell, *sorted(members)), sinrs, values)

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
            RcControl(function, rc.encode_header(ue, service), _message(service, cell, encoding))
            for service, cells in steps.items()
            for cell in cells
        )


def _function(node: NodeInfo, short_name: str, model: str) -> RanFunction | None:
    """Each node picks its own function ids. The OID ends in the service model's number."""
    oid = re.compile(rf"1\.3\.6\.1\.4\.1\.53148\.1\.\d+\.2\.{model}")
    by_oid = (f for f in node.functions if oid.fullmatch((f.oid or "").strip("\0 ")))
    by_name = (f for f in node.functions if short_name.encode() in f.definition[:200])
    return next(by_oid, None) or next(by_name, None)


def _decode(message: bytes) -> list[kpm.Report]:
    return quick.kpm_message(message) or kpm.decode_message(message)


# The nodes of a road send the same few headers and heartbeats, so these are looked up.
@lru_cache(maxsize=16)
def _time_ms(header: bytes, version: kpm.Version | None) -> int | None:
    stamp = kpm.decode_header(header, version)
    return kpm.ntp_time_ms(stamp) if len(stamp) == 8 else None


@lru_cache(maxsize=64)
def _first_count(message: bytes) -> int | None:
    reports = _decode(message)
    row = reports[0].rows[-1] if reports else ()
    count = row[0] if row else None
    return ceil(count) if count is not None and 0 <= count <= profile.MAX_COUNT else None


_message = lru_cache(maxsize=1024)(rc.encode_message)
