"""A road of any length whose reports cost the feeder little, and whose vehicles obey controls.

SINR follows the highway's mean and spread by distance. A report's measurements do not depend on
the serving cell, so they can be encoded before anyone knows which node will send them.
"""

import itertools
from functools import cache

import numpy as np
from asn1tools.codecs.ber import encode_real
from city import sized

from honor.cells import simulated_cell
from honor.e2 import e2ap, kpm, profile
from honor.e2.e2ap.messages import Indication
from honor.e2.ue import gnb_ue_id
from honor.snapshot import MAX_REPORTED_CELLS as HEARD
from honor.snapshot import VehicleReport

SPACING_M, OFFSET_M = 200, 17
SPEEDS_MS = np.array([100, 150, 180, -100, -150, -180]) / 3.6
SPREAD_DB = 5.0
LINK = (2.5, 390, 400, 10, 80, 300, 208, 205)
"""Latency and the counts, the same in every report."""


def measurements(rsus, vehicles, exit_share=0.0):
    """Per slot and vehicle: its id, nearest RSU, first RSU heard, and encoded SINR records.

    One that leaves, at the road's end or as one of `exit_share` in a slot, makes way for a new one.
    """
    chance, ids = np.random.default_rng(0), itertools.count(vehicles + 1)
    length_m, heard = rsus * SPACING_M, np.arange(HEARD)
    names = list(range(1, vehicles + 1))
    at_m = (np.arange(vehicles) + 0.5) * length_m / vehicles
    step_m = chance.choice(SPEEDS_MS, vehicles) * chance.uniform(0.09, 0.1, vehicles)
    while True:
        at_m += step_m
        exits = chance.random(vehicles) < exit_share
        for row in np.flatnonzero((at_m < 0) | (at_m >= length_m) | exits):
            names[row], at_m[row] = next(ids), at_m[row] % length_m
        nearest = (at_m // SPACING_M).astype(int)
        first = np.clip(nearest - HEARD // 2, 0, rsus - HEARD)
        distance_m = np.hypot((first[:, None] + heard + 0.5) * SPACING_M - at_m[:, None], OFFSET_M)
        sinr_db = 65 - 23.5 * np.log10(distance_m) + chance.normal(0, SPREAD_DB, distance_m.shape)
        records = map(_records, np.rint(sinr_db * 16).astype(int).tolist())
        yield list(zip(names, nearest.tolist(), first.tolist(), records, strict=True))


def _records(sixteenths):
    """Without the first one's choice, whose bits depend on the records before it."""
    return b"".join(map(_real, sixteenths))[1:]


@cache
def _real(sixteenths):
    """One record in PER: the choice of a REAL, and X.690's octets."""
    octets = encode_real(sixteenths / 16)
    return bytes([0x20, len(octets)]) + octets


class LongRoad:
    def __init__(self, feeder):
        self.serving = {}
        self.handovers = self.overfull = 0
        self._feeder = feeder
        self._cells = list(feeder.names)
        self._heads, self._around = {}, {}
        self._heartbeats = [self._messages(self._cells[0], [])[0], None]
        for first in range(len(self._cells) - HEARD + 1):
            self._learn(first)

    @staticmethod
    def cells(rsus):
        return [simulated_cell(index) for index in range(rsus)]

    def frames(self, slot, measured):
        """Departures, admissions, and the slot's indications."""
        feeder, header = self._feeder, kpm.encode_header(kpm.ntp_stamp(slot * 100))
        self.serving = {v: self.serving[v] for v, *_ in measured if v in self.serving}
        self._heads = {v: self._heads.get(v) or self._head(v) for v, *_ in measured}
        messages = {}
        for vehicle, nearest, first, records in measured:
            if vehicle not in self.serving:
                free = set(self._cells).difference(self.serving.values())
                self.serving[vehicle] = min(free, key=lambda cell: abs(cell - self._cells[nearest]))
            body = self._heads[vehicle] + records.join(self._around[first])
            messages[self.serving[vehicle]] = kpm.FORMAT_3_LEAD + sized(len(body)) + body
        self.overfull += len(measured) - len(messages)
        for cell, reporting in feeder.reportings.items():
            parts = [(1, messages[cell])] if cell in messages else []
            for action, message in (*parts, (2, self._heartbeats[len(parts)])):
                ids = reporting.request, profile.KPM_FUNCTION, action
                pdu = e2ap.encode(Indication(*ids, header, message, slot % 65536))
                yield feeder.frame(cell, pdu)

    def obey(self):
        """Make and acknowledge the handovers that have come. Returns when each came."""
        controls = self._feeder.take_controls()
        for _, request, command in controls:
            if source := self.serving.get(command.vehicle):
                self.serving[command.vehicle] = command.cells[0]
                self.handovers += 1
                self._feeder.acknowledge(source, request)
        return [at for at, *_ in controls]

    def _messages(self, cell, reports):
        pdus = self._feeder.reportings[cell].indications(0, reports)
        return [e2ap.decode(pdu).message for pdu in pdus]

    def _head(self, vehicle):
        """The start of a list of one UE, and its id."""
        ue = gnb_ue_id(vehicle, b"\x00\xf1\x10", vehicle, vehicle.to_bytes(8))
        return b"\0\0\0" + kpm.SCHEMA.encode("UeItem", {"ueID": ue.tree})

    def _learn(self, first):
        """Cuts a real node's message around its SINR records, which shows ours to be the same."""
        cells, sixteenths = self._cells[first : first + HEARD], range(-150, 450, 60)
        sinr_db = {cell: value / 16 for cell, value in zip(cells, sixteenths, strict=True)}
        report = VehicleReport(1, (cells[0],), sinr_db, *LINK)
        message, self._heartbeats[1] = self._messages(cells[0], [report])
        before, after = message.split(self._head(1))[1].split(_records(sixteenths))
        self._around[first] = before, after
