// `honor.controller.latest`: merges a Snapshot's reports into every UE's latest measurements.
#include "reports.h"

namespace honor
{
namespace
{

// A measurement is recent until its successor is half a period overdue, and this much longer.
constexpr double DELAY_S = 0.25;
// However slowly reports come, a car is elsewhere by then.
constexpr double MAX_AGE_S = 2.0;

double
RecentS(double periodS)
{
    return Seconds(std::min(1.5 * periodS + DELAY_S, MAX_AGE_S));
}

/// Adds a report's recent links to the open row. None replaces one with a better quantity.
void
AddRecent(LinkRows& links, const Reports& from, Index row, double olderS, double limitS, bool first)
{
    for (Index column = 0; column < from.width; ++column)
    {
        Link link = from.LinkAt(row, column);
        link.ageS = Seconds(link.ageS + olderS);
        const int quantity = link.BestQuantity();
        if (quantity == QUANTITIES || !(link.ageS <= limitS))
        {
            continue;
        }
        if (Link* held = first ? nullptr : links.Find(link.cell); !held)
        {
            links.Add(link);
        }
        else if (quantity <= held->BestQuantity())
        {
            *held = link;
        }
    }
}

nb::object
Merged(nb::handle givenKnown,
       nb::handle knownIndices,
       nb::handle givenArrived,
       nb::handle update,
       nb::handle ues,
       nb::handle givenPeriods)
{
    const Reports arrived(givenArrived);
    const Index size = Index(nb::len(Get<"ue">(Get<"arrays">(update))));
    const auto taken = IndicesBelow(Get<"rows">(update), {ANY}, arrived.count);
    const auto senders = IndicesBelow(Get<"indices">(update), {taken.Size()}, size);
    const auto indices = IndicesBelow(Get<"indices">(ues), {ANY}, size);
    const Index count = indices.Size();
    const Array<const Cell, 2> serving(Get<"serving">(ues), {count, ANY});
    const Array<const double> periodS(givenPeriods, {count});
    Below(0, serving.Size(1));

    bool replacesAll = arrived.count == count && taken.Size() == count &&
                       std::ranges::equal(arrived.serving.All(), serving.All());
    for (Index row = 0; replacesAll && row < count; ++row)
    {
        replacesAll = taken[row] == row && senders[row] == indices[row] &&
                      arrived.kind[row] == COMPLETE && arrived.ageS[row] <= RecentS(periodS[row]);
    }
    if (replacesAll)
    {
        return nb::borrow(givenArrived);
    }

    // By a UE's index: its row in what was known, and its first report. `next` chains the others.
    const Reports known(givenKnown);
    const auto before = IndicesBelow(knownIndices, {known.count}, size);
    std::vector<Index> knownRow(size, -1), first(size, -1), next(taken.Size());
    for (Index row = 0; row < known.count; ++row)
    {
        knownRow[before[row]] = row;
    }
    for (Index place = taken.Size() - 1; place >= 0; --place)
    {
        next[place] = std::exchange(first[senders[place]], place);
    }

    const double elapsedS = Number<"elapsed_s">(update);
    const NewReports merged(count);
    LinkRows links;
    links.Reserve(count * std::max(known.width, arrived.width));
    for (Index row = 0; row < count; ++row)
    {
        const Index old = knownRow[indices[row]];
        const double* scalars = old < 0 ? nullptr : &known.scalars(old, 0);
        merged.kind[row] = old < 0 ? int8_t(COMPLETE) : known.kind[old];
        merged.ageS[row] = old < 0 ? 0.0 : Seconds(known.ageS[old] + elapsedS);
        Index complete = -1;
        for (Index place = first[indices[row]]; place >= 0; place = next[place])
        {
            const int8_t kind = merged.kind[row] = arrived.kind[taken[place]];
            merged.ageS[row] = Seconds(arrived.ageS[taken[place]]);
            scalars = kind == EVENT ? scalars : &arrived.scalars(taken[place], 0);
            complete = kind == COMPLETE ? place : complete;
        }
        for (Index scalar = 0; scalar < SCALARS; ++scalar)
        {
            merged.scalars(row, scalar) = scalars ? scalars[scalar] : NOT_MEASURED;
        }

        // A complete report puts an end to all that came before it.
        const double limitS = RecentS(periodS[row]);
        if (complete < 0 && old >= 0)
        {
            AddRecent(links, known, old, elapsedS, limitS, true);
        }
        for (Index at = complete < 0 ? first[indices[row]] : complete; at >= 0; at = next[at])
        {
            AddRecent(links, arrived, taken[at], 0.0, limitS, at == complete);
        }
        links.Close(serving(row, 0));
    }
    return merged.With(Get<"vehicle">(ues), serving.Object(), links.Rows());
}

nb::list
Unmeasured(nb::handle reports)
{
    const auto levelDb = LevelsOf(reports);
    const Array<const Vehicle> vehicle(Get<"vehicle">(reports), {levelDb.Size()});
    nb::list unmeasured;
    for (Index row = 0; row < levelDb.Size(); ++row)
    {
        if (std::isnan(levelDb(row, 0)))
        {
            unmeasured.append(vehicle[row]);
        }
    }
    return unmeasured;
}

} // namespace

void
BindLatest(nb::module_& module)
{
    module.attr("DELAY_S") = DELAY_S;
    module.attr("MAX_AGE_S") = MAX_AGE_S;
    module.def("merged", Merged);
    module.def("unmeasured", Unmeasured);
}

} // namespace honor
