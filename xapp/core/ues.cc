// The part of `honor.ues.UeTable` that every report passes through.
#include "reports.h"

namespace honor
{
namespace
{

constexpr int64_t CONNECTED = 1;
constexpr double OVERDUE_PERIODS = 1.6;
// Blockage often takes one cell far down or up, and hardly ever two at once by this much.
constexpr double JUMP_DB = 9.0;

Index
IndexOf(nb::dict indexOf, nb::handle vehicle, Index size)
{
    PyObject* found = PyDict_GetItem(indexOf.ptr(), vehicle.ptr());
    return found ? Below(nb::cast<Index>(nb::handle(found)), size) : 0;
}

nb::tuple
TakeRoutine(nb::handle arrays, nb::dict indexOf, nb::handle snapshot, double nowS, double leastGapS)
{
    const nb::object given = Get<"reports">(snapshot);
    const Array<const Vehicle> vehicle(Get<"vehicle">(given), {ANY});
    const Index count = vehicle.Size();
    const Array<const Cell, 2> serving(Get<"serving">(given), {count, ANY});
    const Array<const int8_t> kind(Get<"kind">(given), {count});
    const Array<const double> ageS(Get<"age_s">(given), {count});
    const auto levelDb = LevelsOf(given, count);
    Below(0, serving.Size(1));

    const Array<const int64_t> presence(Get<"presence">(arrays), {ANY});
    const Index size = presence.Size();
    const Array<const Cell> cell(Get<"cell">(arrays), {size});
    const Array<const bool> inCluster(Get<"in_cluster">(arrays), {size});
    const Array<const double> listedUntilS(Get<"listed_until_s">(arrays), {size});
    const Array<double> seenS(Get<"seen_s">(arrays), {size});
    const Array<double> periodS(Get<"period_s">(arrays), {size});
    const Array<double> lastS(Get<"last_s">(arrays), {size});
    const Array<double> gapS(Get<"gap_s">(arrays), {size});
    const Array<double> ownDb(Get<"own_db">(arrays), {size});
    const Array<PyObject*> lastReports(Get<"reports">(arrays), {size});
    const Array<Index> lastRow(Get<"report_row">(arrays), {size});

    const auto indices = Array<Index>::Empty({count});
    std::vector<int32_t> news(size);
    for (Index row = 0; row < count; ++row)
    {
        ++news[indices[row] = IndexOf(indexOf, nb::int_(vehicle[row]), size)];
    }
    for (const nb::handle event : Get<"events">(snapshot))
    {
        ++news[IndexOf(indexOf, Get<"vehicle">(event), size)];
    }

    nb::list others;
    for (Index row = 0; row < count; ++row)
    {
        const Index at = indices[row];
        const double timeS = Seconds(nowS - ageS[row]), levelOfOwn = levelDb(row, 0);
        const bool unmoved = cell[at] == serving(row, 0) && !inCluster[at] &&
                             (serving.Size(1) == 1 || serving(row, 1) == NO_CELL);
        const bool mayBeAnother =
            levelOfOwn > ownDb[at] + JUMP_DB && timeS - lastS[at] > OVERDUE_PERIODS * periodS[at];
        if (news[at] != 1 || presence[at] != CONNECTED || !unmoved || mayBeAnother ||
            !(timeS >= seenS[at] && timeS >= listedUntilS[at]))
        {
            others.append(row);
            continue;
        }
        seenS[at] = timeS;
        ownDb[at] = std::isfinite(levelOfOwn) ? levelOfOwn : SINR_FLOOR_DB;
        lastRow[at] = row;
        Py_XSETREF(lastReports[at], Py_NewRef(given.ptr()));
        if (const double sinceS = Seconds(timeS - lastS[at]);
            kind[row] != EVENT && sinceS >= leastGapS)
        {
            periodS[at] = sinceS < INFINITE ? std::min(sinceS, gapS[at]) : periodS[at];
            lastS[at] = timeS;
            gapS[at] = sinceS;
        }
    }
    return nb::make_tuple(indices.Object(), others);
}

nb::list
Unheard(nb::handle arrays, nb::handle givenHeard)
{
    const Array<const int64_t> presence(Get<"presence">(arrays), {ANY});
    const auto indices = IndicesBelow(givenHeard, {ANY}, presence.Size());
    std::vector<char> heard(presence.Size());
    for (const Index at : indices.All())
    {
        heard[at] = true;
    }
    nb::list unheard;
    for (Index at = 0; at < presence.Size(); ++at)
    {
        if (presence[at] == CONNECTED && !heard[at])
        {
            unheard.append(at);
        }
    }
    return unheard;
}

} // namespace

void
BindUes(nb::module_& module)
{
    module.attr("OVERDUE_PERIODS") = OVERDUE_PERIODS;
    module.attr("JUMP_DB") = JUMP_DB;
    module.def("take_routine", TakeRoutine);
    module.def("unheard", Unheard);
}

} // namespace honor
