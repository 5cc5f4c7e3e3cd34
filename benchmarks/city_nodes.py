"""The city's E2 nodes, one to a cell. They patch messages that our real encoders have made."""

import itertools

import numpy as np
from asn1tools.codecs.ber import encode_real
from city import BLOCKAGE_DB, sized

from honor.cells import TEST_PLMN
from honor.e2 import e2ap, kpm, profile, rrc
from honor.e2.e2ap.messages import Indication, RequestId
from honor.e2.kpm import Column
from honor.e2.levels import SCALES
from honor.e2.node import NAMES, Node
from honor.e2.rc import reports
from honor.e2.ue import gnb_ue_id
from honor.reports import NOISE_DBM, Quantity, Report
from honor.snapshot import MAX_REPORTED_CELLS, MEASUREMENTS

PERIODIC_ID, EVENT_ID = 1, 2


def _objects(items):
    return np.fromiter(items, object)


def _ue(vehicle):
    return gnb_ue_id(vehicle, TEST_PLMN, vehicle, vehicle.to_bytes(8))


def _real(value):
    octets = encode_real(value)
    return bytes([0x20, len(octets)]) + octets


class KpmNodes:
    """Each UE's report has ten SNRs, its latency and seven counts, and names them all."""

    def __init__(self, city):
        self.nodes = [Node([cell]) for cell in city.cells]
        self.settings = {}
        self._city = city
        self._chance = np.random.default_rng(1)
        items = ({"ueID": _ue(vehicle).tree} for vehicle in city.vehicles)
        head = b"\x60\0\0\0" + bytes([MAX_REPORTED_CELLS + len(MEASUREMENTS) - 1])
        self._heads = _objects(kpm.SCHEMA.encode("UeItem", item) + head for item in items)
        self._reals = _objects(_real(n / 16) for n in [*range(2000), *range(-1000, 0)])
        self._counts = _objects(
            bytes([n > 255 and 8]) + n.to_bytes(1 + (n > 255)) for n in range(512)
        )
        self._labels = _objects(self._listed(NAMES["snr_db"], cell) for cell in city.cells)
        link = (self._listed(NAMES[field]) for field in MEASUREMENTS[1:])
        self._tail = b"".join(link) + b"\0\x63"
        self._heartbeats = {}

    @staticmethod
    def _listed(name, cell=None):
        action = kpm.encode_action(kpm.ActionDefinition(1, (Column(name, cell),), 100))
        tree = kpm.SCHEMA.decode("E2SM-KPM-ActionDefinition", action)["formats"][1]
        return kpm.SCHEMA.encode("MeasInfo", tree["measInfoList"][0])

    def slot(self, feeder, slot):
        """The slot's frames, in one burst."""
        city, header = self._city, kpm.encode_header(kpm.ntp_stamp(slot * 100))
        heard, snr_db = city.measure(MAX_REPORTED_CELLS)
        ascending, count = np.argsort(heard, axis=1), len(heard)
        pieces = np.hstack(
            [
                self._heads[:, None],
                self._reals[np.rint(np.take_along_axis(snr_db, ascending, 1) * 16).astype(int)],
                self._reals[self._chance.integers(1, 100, (count, 1)) * 10],
                self._counts[self._chance.integers(0, 512, (count, len(MEASUREMENTS) - 2))],
                np.full((count, 1), _objects([(self._heads[0][-1] - 1).to_bytes(2)])),
                self._labels[np.take_along_axis(heard, ascending, 1)],
                np.full((count, 1), _objects([self._tail])),
            ]
        )[np.argsort(city.serving, kind="stable")]
        most = (profile.MAX_INDICATION_BYTES - 64) // (len(b"".join(pieces[-1])) + 30)
        bounds = itertools.pairwise(
            [0, *np.bincount(city.serving, minlength=len(city.cells)).cumsum().tolist()]
        )
        frames = []
        for cell, (start, stop) in zip(city.cells, bounds, strict=True):
            messages = [
                (1, self._message(pieces[at : min(at + most, stop)]))
                for at in range(start, stop, most)
            ]
            ids = feeder.reportings[cell].request, profile.KPM_FUNCTION
            for action, message in (*messages, (2, self._heartbeat(stop - start))):
                pdu = e2ap.encode(Indication(*ids, action, header, message, slot % 65536))
                frames.append(feeder.frame(cell, pdu))
        return [frames]

    @staticmethod
    def _message(pieces):
        body = (len(pieces) - 1).to_bytes(3) + b"".join(pieces.ravel().tolist())
        return kpm.FORMAT_3_LEAD + sized(len(body)) + body

    def _heartbeat(self, ues):
        if ues not in self._heartbeats:
            columns = Column(profile.REPORTED_UES), Column(profile.CONNECTED_UES)
            self._heartbeats[ues] = kpm.encode_message(
                [kpm.Report(None, [[ues] * 2], columns, 100)]
            )
        return self._heartbeats[ues]

    def check(self, feeder):
        """A real node encodes what these messages say into the very same octets."""
        cell = self._city.cells[0]
        frame = self.slot(feeder, 0)[0][0]
        ours = e2ap.decode(frame[len(feeder.frame(cell, b"")) :]).message
        said = []
        for item in kpm.decode_message(ours):
            row, cells = item.rows[0], [column.cell for column in item.columns if column.cell]
            link = (
                {},
                {},
                {},
                row[len(cells)] / profile.LATENCY_UNITS_PER_MS,
                *row[len(cells) + 1 :],
            )
            said.append(
                Report(item.ue.amf_ue_ngap_id, (cell,), dict(zip(cells, row, strict=False)), *link)
            )
        assert e2ap.decode(feeder.reportings[cell].indications(0, said)[0]).message == ours


class RrcNodes:
    """Each UE's MeasurementReport has RSRP, RSRQ and SINR of its cell and eight neighbours.

    It is copied to E2 with the UE's id, and with no time stamp. The UEs' reports are spread
    evenly over their interval. By default that is the shortest ReportInterval of TS 38.331.
    """

    STEP_MS = 5

    def __init__(self, city, interval_ms=120):
        self._phases = interval_ms // self.STEP_MS
        pcis = {cell: pci for pci, cell in enumerate(city.cells)}
        offered = {
            reports.MESSAGE_COPY: {reports.RRC_MESSAGE: "RRC Message", reports.UE_ID: "UE ID"}
        }
        self.nodes = [Node([cell], (), pcis=pcis, rc_reports=offered) for cell in city.cells]
        self.settings = {"node_settings": {"*": {"event_meas_ids": [EVENT_ID]}}}
        self._city = city
        self._ue_ids = [reports.encode_ue_id(_ue(vehicle)) for vehicle in city.vehicles]
        self._blank = self._rrc(np.zeros((1, 9), int), np.zeros((1, 9)), PERIODIC_ID)[0]
        self._heads = {}

    def slot(self, feeder, slot):
        city = self._city
        self.heard, self.snr_db = city.measure(1 + rrc.MAX_NEIGHBOURS)
        messages = self._rrc(self.heard, self.snr_db, PERIODIC_ID)
        self._undisturbed = np.ones(len(messages), bool)
        times_ms = range(slot * 100, (slot + 1) * 100, self.STEP_MS)
        return [self._due(feeder, messages, time_ms) for time_ms in times_ms]

    def _due(self, feeder, messages, time_ms):
        """A UE that has moved or lost its cell since the slot began has nothing more to say."""
        city, phases = self._city, self._phases
        rows = slice(time_ms // self.STEP_MS % phases, None, phases)
        still = (city.serving[rows] == self.heard[rows, 0]) & self._undisturbed[rows]
        copies = zip(city.serving[rows].tolist(), messages[rows], self._ue_ids[rows], strict=True)
        yield from (self._frame(feeder, *copy) for copy in itertools.compress(copies, still))

    def event(self, feeder, row):
        """The report of a UE that has just lost its cell behind a building."""
        self._city.blocked[row], self._undisturbed[row] = self._city.serving[row], False
        snr_db = self.snr_db[[row]] - BLOCKAGE_DB * (self.heard[[row]] == self._city.serving[row])
        (message,) = self._rrc(self.heard[[row]], snr_db, EVENT_ID)
        return self._frame(feeder, int(self._city.serving[row]), message, self._ue_ids[row])

    def check(self, feeder):
        frame, cell = next(self.slot(feeder, 0)[0]), self._city.cells[self._city.serving[0]]
        copy = e2ap.decode(frame[len(feeder.frame(cell, b"")) :])
        ((ue, values),) = reports.decode_message(copy.message)
        report = rrc.from_results(rrc.results_tree(values[reports.RRC_MESSAGE]))
        assert (ue, rrc.encode(report)) == (_ue(1), values[reports.RRC_MESSAGE])
        assert [result.pci for result in (report.serving, *report.neighbours)] == [*self.heard[0]]

    @staticmethod
    def _rrc(pcis, snr_db, meas_id):
        def bits(values, count):
            return np.unpackbits(values.astype(">u8").view(np.uint8), axis=1).reshape(
                *values.shape, 64
            )[..., -count:]

        words = (1024 | pcis) << 6 | 0b010_111
        power = 10 ** (snr_db / 10)
        total = 1 + power.sum(axis=1, keepdims=True)
        for quantity, level_db in (
            (Quantity.RSRP, snr_db + NOISE_DBM),
            (Quantity.RSRQ, 10 * np.log10(power / total / 12)),
            (Quantity.SINR, 10 * np.log10(power / (total - power))),
        ):
            first_db, step_db, last = SCALES[quantity]
            words = words << 7 | ((level_db - first_db) / step_db + 1).clip(0, last).astype(int)
        cells, each = bits(words, 39), np.ones((len(words), 1), int)
        head = bits(each * (1 << 18 | meas_id - 1 << 12), 28)[:, 0]
        count = bits(each * (words.shape[1] - 2), 4)[:, 0]
        whole = np.packbits(
            np.hstack([head, cells[:, 0], count, cells[:, 1:].reshape(len(words), -1)]), axis=1
        )
        return np.ascontiguousarray(whole).view(f"V{whole.shape[1]}").ravel().tolist()

    def _frame(self, feeder, place, message, ue_id):
        if (place, len(ue_id)) not in self._heads:
            cell = self._city.cells[place]
            copy = reports.encode_copy({reports.RRC_MESSAGE: self._blank, reports.UE_ID: ue_id})
            ids = RequestId(123, feeder.instances[cell]), profile.RC_FUNCTION, 0
            pdu = e2ap.encode(Indication(*ids, reports.encode_header(1), copy, 0))
            frame = feeder.frame(cell, pdu)
            self._heads[place, len(ue_id)] = frame[: -len(ue_id)].split(self._blank)
        before, between = self._heads[place, len(ue_id)]
        return b"".join((before, message, between, ue_id))
