// The part of `honor.metrics.Meter` that every report passes through.
#include "reports.h"

#include <map>

namespace honor
{
namespace
{

nb::tuple
Totals(nb::handle given)
{
    const Array<const double, 2> scalars(given, {ANY, SCALARS});
    double latencyMs = 0, sent = 0, delivered = 0;
    Index timed = 0;
    bool rated = false;
    for (Index row = 0; row < scalars.Size(); ++row)
    {
        const double* own = &scalars(row, 0);
        if (!std::isnan(own[LATENCY_MS]))
        {
            latencyMs += own[LATENCY_MS];
            ++timed;
        }
        if (!std::isnan(own[PACKETS_SENT] + own[PACKETS_DELIVERED]))
        {
            sent += own[PACKETS_SENT];
            delivered += own[PACKETS_DELIVERED];
        }
        rated |= std::isfinite(own[THROUGHPUT_MBPS]) || std::isfinite(own[RATE_SHARE]);
    }
    return nb::make_tuple(
        latencyMs, timed, Made(PyLong_FromDouble(sent)), Made(PyLong_FromDouble(delivered)), rated);
}

nb::dict
Stays(nb::handle givenCounted, nb::handle givenSeen, nb::handle givenHeard, double slotS)
{
    const Array<const double> seenS(givenSeen, {ANY});
    const Array<int64_t, 2> counted(givenCounted, {seenS.Size(), 2});
    const auto heard = IndicesBelow(givenHeard, {ANY}, seenS.Size());
    std::map<std::pair<int64_t, int64_t>, Index> stays;
    for (const Index at : heard.All())
    {
        int64_t& countedSlot = counted(at, 0);
        int64_t& absentFor = counted(at, 1);
        const double slots = std::ceil(seenS[at] / slotS - 1e-3);
        if (!(std::abs(slots) < 1e18)) // No integer holds it.
        {
            continue;
        }
        const auto slot = int64_t(slots);
        const int64_t after = absentFor ? std::max(countedSlot, slot - absentFor) : countedSlot;
        if (slot > after)
        {
            ++stays[{after, slot}];
        }
        countedSlot = std::max(slot, after);
        absentFor = 0;
    }
    nb::dict result;
    for (const auto& [slots, vehicles] : stays)
    {
        result[nb::make_tuple(slots.first, slots.second)] = vehicles;
    }
    return result;
}

} // namespace

void
BindMeter(nb::module_& module)
{
    module.def("totals", Totals);
    module.def("stays", Stays);
}

} // namespace honor
