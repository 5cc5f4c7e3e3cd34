"""What the array code must compute, written plainly, with a loop over the UEs."""

from collections import defaultdict
from math import floor, isfinite, isnan, log2, nan

from honor.controller.latest import DELAY_S, MAX_AGE_S
from honor.events import EventKind
from honor.reports import QUANTITIES, SCALARS, Report, ReportKind
from honor.snapshot import seconds
from honor.ues import ABSENCE_S


class PlainLatest:
    def __init__(self):
        self.known = {}

    def update(self, arrived, update, ues):
        """For each connected UE its Report, and the age of each cell's measurement."""
        blank = {"kind": ReportKind.COMPLETE, "age_s": -update.elapsed_s}
        self.known = {ue: self.known.get(ue, (blank, {})) for ue in ues}
        arrived, result = list(arrived), []
        for ue in ues:
            fields, links = self.known[ue]
            limit_s = seconds(min(1.5 * ue.cadence.period_s + DELAY_S, MAX_AGE_S))
            fields = fields | {"age_s": seconds(fields["age_s"] + update.elapsed_s)}
            aged = {c: (by, seconds(age_s + update.elapsed_s)) for c, (by, age_s) in links.items()}
            links = {cell: link for cell, link in aged.items() if link[1] <= limit_s}
            for row, sender in zip(update.rows, update.ues, strict=True):
                if sender is ue:
                    fields, links = _merged(fields, links, arrived[row], limit_s)
            self.known[ue] = fields, links
            measured = {
                q: {c: by[q] for c, (by, _) in links.items() if q in by} for q in QUANTITIES
            }
            report = Report(ue.vehicle, ue.serving, **measured, **fields)
            result.append((report, {cell: age_s for cell, (_, age_s) in links.items()}))
        return result


def _merged(fields, links, report, limit_s):
    names = ("kind", "age_s", *(() if report.kind is ReportKind.EVENT else SCALARS))
    links = {} if report.kind is ReportKind.COMPLETE else dict(links)
    new = defaultdict(dict)
    for quantity in QUANTITIES if report.age_s <= limit_s else ():
        for cell, value in getattr(report, quantity).items():
            new[cell][quantity] = value
    for cell, by in new.items():
        if cell not in links or _best(by) <= _best(links[cell][0]):
            links[cell] = by, report.age_s
    return fields | {name: getattr(report, name) for name in names}, links


def _best(by_quantity):
    return min(map(QUANTITIES.index, by_quantity))


class PlainLinkMemory:
    def __init__(self, slot_s):
        self.slot_s, self.stored = slot_s, {}

    def exchange(self, snapshot, numbers):
        """Stores a number for each link. Returns for each row what `LinkMemory` recalls."""
        reports, now_s, result = snapshot.reports, snapshot.time_s(self.slot_s), []
        self.stored = {
            key: kept
            for key, kept in self.stored.items()
            if 0 <= seconds(now_s - kept[0]) <= ABSENCE_S
        }
        for row, cells in enumerate(reports.cells.tolist()):
            key = snapshot.identities[row], reports.level_quantity[row]
            time_s, unmeasured = now_s - reports.age_s[row], isnan(reports.level_db[row, 0])
            last_s, served_by, links = self.stored.get(key, (time_s - self.slot_s, None, {}))
            time_s = last_s if unmeasured else max(time_s, last_s)
            if key in self.stored or not unmeasured:
                self.stored[key] = time_s, cells[0], dict(zip(cells, numbers[row], strict=True))
            result.append(([links.get(c, nan) for c in cells], seconds(time_s - last_s), served_by))
        return result


class PlainRates:
    """The whole road's."""

    def __init__(self, slot_s):
        self.slot_s, self.ended_s, self.mbps, self.shares = slot_s, {}, [], []

    def add(self, reports, update, now_s):
        for ue, event in update.events:
            if event.kind is EventKind.ATTACH:
                self.ended_s[ue] = now_s - event.age_s
        for report, ue in zip(reports.take(update.rows), update.ues, strict=True):
            time_s = now_s - report.age_s
            covered_s = time_s - self.ended_s[ue] if time_s > self.ended_s[ue] else self.slot_s
            for rates, rate in (
                (self.mbps, report.throughput_mbps),
                (self.shares, report.rate_share),
            ):
                if rate is not None and isfinite(rate):
                    rates.append((rate, covered_s))
                    self.ended_s[ue] = time_s

    def figures(self, share):
        """Throughput's mean and the quantile at `share`, and the mean rate share."""
        bins = defaultdict(list)
        for mbps, time_s in self.mbps:
            bins[floor(32 * log2(max(mbps, 2**-10)))].append((mbps, time_s))
        remaining_s = share * sum(time_s for _, time_s in self.mbps)
        for _, in_bin in sorted(bins.items()):
            if (remaining_s := remaining_s - sum(time_s for _, time_s in in_bin)) <= 0:
                break
        return _mean(self.mbps), _mean(in_bin), _mean(self.shares)


def _mean(timed):
    return sum(value * time_s for value, time_s in timed) / sum(time_s for _, time_s in timed)
