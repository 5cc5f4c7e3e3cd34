#include "memory.h"

#include "numbering.h"

#include <numeric>

namespace honor
{
namespace
{

// After so long without a word, a UE has left.
constexpr double ABSENCE_S = 10.0;
constexpr double HALF_STEP_S = 5e-5; // of `Seconds`

/// A UE starts afresh when its level's quantity changes.
std::vector<int64_t>
KeysOf(nb::handle snapshot, nb::handle reports, Index count)
{
    std::vector<int64_t> keys;
    keys.reserve(count);
    if (const nb::object identities = Get<"identities">(snapshot); !identities.is_none())
    {
        for (const nb::handle identity : nb::tuple(identities))
        {
            keys.push_back(nb::cast<int64_t>(identity));
        }
    }
    if (keys.empty())
    {
        const Array<const Vehicle> vehicle(Get<"vehicle">(reports), {count});
        keys.assign(vehicle.All().begin(), vehicle.All().end());
    }
    const Array<const Index> quantity(Get<"level_quantity">(reports), {Index(keys.size())});
    for (Index row = 0; row < quantity.Size(); ++row)
    {
        keys[row] = int64_t(uint64_t(keys[row]) * QUANTITIES + quantity[row]);
    }
    return keys;
}

template <typename T, size_t N>
std::vector<T>
VectorOf(const Array<const T, N>& array)
{
    return {array.All().begin(), array.All().end()};
}

template <typename Kind>
nb::class_<Kind>
Picklable(nb::module_& module, const char* name)
{
    return nb::class_<Kind>(module, name)
        .def("__getstate__", &Kind::Saved)
        .def("__setstate__",
             [](Kind& made, nb::tuple saved) { new (&made) Kind(Kind::Restored(saved)); });
}

} // namespace

Memory::Recalled
Memory::Recall(nb::handle snapshot)
{
    const nb::object reports = Get<"reports">(snapshot);
    const Index count = Index(nb::len(Get<"level_quantity">(reports)));
    const auto levelDb = LevelsOf(reports, count);
    const Array<const double> ageS(Get<"age_s">(reports), {count});
    const double nowS = Number<"slot">(snapshot) * m_slotS + Number<"offset_s">(snapshot);
    std::vector<int64_t> keys = KeysOf(snapshot, reports, count);
    const auto isValid = [=](double timeS) {
        return std::abs(timeS - (nowS - ABSENCE_S / 2)) < ABSENCE_S / 2 + HALF_STEP_S;
    };

    Recalled recalled{std::vector<Index>(count), std::vector<double>(count), {}, false};
    const Index stored = Index(m_keys.size());
    recalled.unchanged = stored >= count && std::equal(keys.begin(), keys.end(), m_keys.begin()) &&
                         std::ranges::all_of(m_timeS, isValid);
    std::vector<char> present(stored);
    if (recalled.unchanged)
    {
        std::iota(recalled.rows.begin(), recalled.rows.end(), 0);
        std::fill_n(present.begin(), count, true);
    }
    else
    {
        Numbering numbering;
        std::vector<Index> rowOf;
        for (Index row = 0; row < stored; ++row)
        {
            if (isValid(m_timeS[row]) && numbering.Add(m_keys[row]) == Index(rowOf.size()))
            {
                rowOf.push_back(row);
            }
        }
        for (Index row = 0; row < count; ++row)
        {
            const Index number = numbering.Find(keys[row]);
            if ((recalled.rows[row] = number < 0 ? -1 : rowOf[number]) >= 0)
            {
                present[rowOf[number]] = true;
            }
        }
    }

    std::vector<double> timesS(count);
    for (Index row = 0; row < count; ++row)
    {
        const bool isNew = recalled.rows[row] < 0, unmeasured = std::isnan(levelDb(row, 0));
        const double reportedS = nowS - ageS[row];
        const double lastS = isNew ? reportedS - m_slotS : m_timeS[recalled.rows[row]];
        const double timeS = unmeasured ? lastS : std::max(reportedS, lastS);
        recalled.elapsedS[row] = Seconds(timeS - lastS);
        timesS[row] = unmeasured && isNew ? NOT_MEASURED : timeS;
    }
    for (Index row = 0; row < stored; ++row)
    {
        if (!present[row] && isValid(m_timeS[row]))
        {
            recalled.absent.push_back(row);
            keys.push_back(m_keys[row]);
            timesS.push_back(m_timeS[row]);
        }
    }
    m_keys = std::move(keys);
    m_timeS = std::move(timesS);
    return recalled;
}

nb::tuple
Memory::Saved() const
{
    return nb::make_tuple(
        m_slotS, Array<int64_t>::Of(m_keys).Object(), Array<double>::Of(m_timeS).Object());
}

Memory
Memory::Restored(nb::tuple saved)
{
    Below(2, Index(saved.size()));
    Memory memory(nb::cast<double>(saved[0]));
    memory.m_keys = VectorOf(Array<const int64_t>(saved[1], {ANY}));
    memory.m_timeS = VectorOf(Array<const double>(saved[2], {memory.Size()}));
    return memory;
}

LinkMemory::LinkMemory(double slotS, Index numbers)
    : m_memory(slotS),
      m_numbers(numbers),
      m_values(Array<double, 3>::Empty({0, 1, numbers}))
{
}

LinkMemory::Stored
LinkMemory::At(Index row) const
{
    if (row < 0)
    {
        return {};
    }
    if (const Index width = m_values.Size(1); row < m_values.Size())
    {
        return {std::span(m_cells).subspan(row * width, width), m_values.Row(row)};
    }
    const Away& away = m_away[row - m_values.Size()];
    return {away.cells, away.values};
}

void
LinkMemory::Relink(const Stored& from, std::span<const Cell> cells, double* values) const
{
    if (std::ranges::equal(cells, from.cells))
    {
        std::ranges::copy(from.values, values);
        return;
    }
    for (const Cell cell : cells)
    {
        const size_t column = std::ranges::find(from.cells, cell) - from.cells.begin();
        values = column < from.cells.size()
                     ? std::copy_n(&from.values[column * m_numbers], m_numbers, values)
                     : std::fill_n(values, m_numbers, NOT_MEASURED);
    }
}

LinkMemory::Recalled
LinkMemory::Recall(nb::handle snapshot)
{
    const nb::object reports = Get<"reports">(snapshot);
    const Index count = Index(nb::len(Get<"level_quantity">(reports)));
    const Array<const Cell, 2> cells(Get<"cells">(reports), {count, ANY});
    Below(0, cells.Size(1));
    Memory::Recalled recalled = m_memory.Recall(snapshot);
    try
    {
        return Realign(std::move(recalled), cells);
    }
    catch (...) // Memory has run out, and `m_memory` names rows that were never stored.
    {
        m_memory.Forget();
        m_away.clear();
        throw;
    }
}

LinkMemory::Recalled
LinkMemory::Realign(Memory::Recalled recalled, const Array<const Cell, 2>& cells)
{
    const Index count = cells.Size(), width = cells.Size(1);
    std::vector<Cell> servedBy(count);
    for (Index row = 0; row < count; ++row)
    {
        servedBy[row] = recalled.rows[row] < 0 ? NO_CELL : At(recalled.rows[row]).cells[0];
    }

    if (recalled.unchanged && count == m_values.Size() && width == m_values.Size(1))
    {
        std::vector<double> before;
        for (Index row = 0; row < count; ++row)
        {
            if (const Stored stored = At(row); !std::ranges::equal(cells.Row(row), stored.cells))
            {
                before.assign(stored.values.begin(), stored.values.end());
                Relink({stored.cells, before}, cells.Row(row), &m_values(row, 0));
            }
        }
    }
    else
    {
        const auto values = Array<double, 3>::Empty({count, width, m_numbers});
        for (Index row = 0; row < count; ++row)
        {
            Relink(At(recalled.rows[row]), cells.Row(row), &values(row, 0));
        }
        std::vector<Away> away;
        for (const Index row : recalled.absent)
        {
            if (row >= m_values.Size())
            {
                away.push_back(std::move(m_away[row - m_values.Size()]));
                continue;
            }
            const auto [itsCells, itsValues] = At(row);
            away.push_back(
                {{itsCells.begin(), itsCells.end()}, {itsValues.begin(), itsValues.end()}});
        }
        m_values = values;
        m_away = std::move(away);
    }
    m_cells.assign(cells.All().begin(), cells.All().end());
    return {m_values, std::move(recalled.elapsedS), std::move(servedBy)};
}

nb::tuple
LinkMemory::Saved() const
{
    nb::list rows;
    for (Index row = 0; row < m_memory.Size(); ++row)
    {
        const Stored stored = At(row);
        rows.append(TupleOf(Array<Cell>::Of(stored.cells), Array<double>::Of(stored.values)));
    }
    return nb::make_tuple(m_memory.Saved(), m_numbers, rows);
}

/// Every UE is kept as one that is away, until the next Snapshot has it.
LinkMemory
LinkMemory::Restored(nb::tuple saved)
{
    Below(2, Index(saved.size()));
    LinkMemory memory(0, nb::cast<Index>(saved[1]));
    memory.m_memory = Memory::Restored(nb::cast<nb::tuple>(saved[0]));
    const nb::object rows = saved[2];
    for (Index row = 0; row < memory.m_memory.Size(); ++row)
    {
        const nb::object stored = rows[row];
        const Array<const Cell> cells(stored[0], {ANY});
        const Array<const double> values(stored[1], {cells.Size() * memory.m_numbers});
        Below(0, cells.Size());
        memory.m_away.push_back({VectorOf(cells), VectorOf(values)});
    }
    return memory;
}

void
BindMemory(nb::module_& module)
{
    module.attr("ABSENCE_S") = ABSENCE_S;
    Picklable<Memory>(module, "Memory")
        .def(nb::init<double>())
        .def("recall", [](Memory& memory, nb::handle snapshot) {
            const auto recalled = memory.Recall(snapshot);
            return TupleOf(Array<Index>::Of(recalled.rows),
                           Array<double>::Of(recalled.elapsedS),
                           Array<Index>::Of(recalled.absent));
        });
    Picklable<LinkMemory>(module, "LinkMemory")
        .def(nb::init<double, Index>())
        .def("recall", [](LinkMemory& memory, nb::handle snapshot) {
            const auto recalled = memory.Recall(snapshot);
            return TupleOf(recalled.state,
                           Array<double>::Of(recalled.elapsedS),
                           Array<Cell>::Of(recalled.servedBy));
        });
}

} // namespace honor
