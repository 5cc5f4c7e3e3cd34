#include "reports.h"

#include "numbering.h"

namespace honor
{

namespace
{

nb::tuple
Levels(nb::handle given)
{
    const Array<const double, 3> values(given, {ANY, ANY, QUANTITIES});
    const Index count = values.Size(0), width = values.Size(1);
    Below(0, width);
    const auto chosen = Array<Index>::Empty({count});
    const auto levelDb = Array<double, 2>::Empty({count, width});
    for (Index row = 0; row < count; ++row)
    {
        const double* links = &values(row, 0);
        int best = SNR, bestRank = 0;
        for (int quantity = SNR; quantity <= SINR && bestRank < 3; ++quantity)
        {
            Index column = 1;
            while (column < width && std::isnan(links[column * QUANTITIES + quantity]))
            {
                ++column;
            }
            if (const int rank = 2 * !std::isnan(links[quantity]) + (column < width);
                rank > bestRank)
            {
                best = quantity;
                bestRank = rank;
            }
        }
        chosen[row] = best;
        const double offsetDb = best == RSRP ? -NOISE_DBM : 0.0;
        for (Index column = 0; column < width; ++column)
        {
            levelDb(row, column) = links[column * QUANTITIES + best] + offsetDb;
        }
    }
    return TupleOf(chosen, levelDb);
}

} // namespace

void
LinkRows::Close(Cell primary)
{
    if (!Find(primary))
    {
        Add({primary, NOT_MEASURED});
    }
    const auto open = std::span(m_links).subspan(m_starts.back());
    const auto rank = [=](const Link& link) { return std::pair(link.cell != primary, link.cell); };
    if (!std::ranges::is_sorted(open, {}, rank))
    {
        std::ranges::sort(open, {}, rank);
    }
    m_starts.push_back(m_links.size());
}

std::vector<std::span<const Link>>
LinkRows::Rows() const
{
    std::vector<std::span<const Link>> rows(m_starts.size() - 1);
    for (size_t row = 0; row < rows.size(); ++row)
    {
        rows[row] = Row(Index(row));
    }
    return rows;
}

Reports::Reports(nb::handle reports)
    : cells(Get<"cells">(reports), {ANY, ANY}),
      count(cells.Size(0)),
      width(cells.Size(1)),
      vehicle(Get<"vehicle">(reports), {count}),
      serving(Get<"serving">(reports), {count, ANY}),
      kind(Get<"kind">(reports), {count}),
      ageS(Get<"age_s">(reports), {count}),
      scalars(Get<"scalars">(reports), {count, SCALARS}),
      values(Get<"values">(reports), {count, width, QUANTITIES}),
      cellAgeS(Get<"cell_age_s">(reports), {count, width})
{
    Below(0, std::min(width, serving.Size(1)));
}

NewReports::NewReports(Index count)
    : kind(Array<int8_t>::Empty({count})),
      ageS(Array<double>::Empty({count})),
      scalars(Array<double, 2>::Empty({count, SCALARS}))
{
}

nb::object
NewReports::With(nb::handle vehicle,
                 nb::handle serving,
                 std::span<const std::span<const Link>> rows) const
{
    const Index count = Index(rows.size());
    Index width = 1;
    for (const auto& row : rows)
    {
        width = std::max(width, Index(row.size()));
    }
    const auto cells = Array<Cell, 2>::Empty({count, width});
    const auto values = Array<double, 3>::Empty({count, width, QUANTITIES});
    const auto cellAgeS = Array<double, 2>::Empty({count, width});
    constexpr Link padding{NO_CELL, NOT_MEASURED};
    for (Index row = 0; row < count; ++row)
    {
        for (Index column = 0; column < width; ++column)
        {
            const Link& link = column < Index(rows[row].size()) ? rows[row][column] : padding;
            cells(row, column) = link.cell;
            cellAgeS(row, column) = link.ageS;
            std::ranges::copy(link.values, &values(row, column));
        }
    }
    const nb::handle type = Imported<"honor.reports", "Reports">();
    const nb::tuple levels = Levels(values.Object());
    return Instance(nb::borrow<nb::type_object>(type))
        .Set<"vehicle">(vehicle)
        .Set<"serving">(serving)
        .Set<"kind">(kind.Object())
        .Set<"age_s">(ageS.Object())
        .Set<"scalars">(scalars.Object())
        .Set<"cells">(cells.Object())
        .Set<"values">(values.Object())
        .Set<"cell_age_s">(cellAgeS.Object())
        .Set<"level_quantity">(nb::object(levels[0]))
        .Set<"level_db">(nb::object(levels[1]))
        .object;
}

namespace
{

/// How often each cell is named, in the order in which they first are.
nb::dict
CountCells(nb::handle given)
{
    const Array<const Cell, 2> cells(given, {ANY, ANY});
    Numbering numbering;
    std::vector<Index> counts;
    for (const Cell cell : cells.All())
    {
        if (cell != NO_CELL)
        {
            const size_t number = numbering.Add(cell);
            counts.resize(numbering.Ids().size());
            ++counts[number];
        }
    }
    nb::dict counted;
    for (size_t number = 0; number < counts.size(); ++number)
    {
        counted[nb::int_(numbering.Ids()[number])] = counts[number];
    }
    return counted;
}

/// The UEs of a cell share one tuple, which is quick to compare.
nb::object
TupleOfCells(std::span<const Cell> row)
{
    constexpr size_t most = 1 << 16;
    static Numbering& cells = *new Numbering;
    static auto& tuples = *new std::vector<nb::object>; // Never freed: Python ends before it would.
    const auto named = row.first(std::ranges::find(row, NO_CELL) - row.begin());
    if (const Index number = named.size() == 1 ? cells.Find(row[0]) : -1; number >= 0)
    {
        return tuples[number];
    }
    nb::list members;
    for (const Cell cell : named)
    {
        members.append(cell);
    }
    // Making it may collect garbage, and so let another thread come here first.
    const nb::tuple made(members);
    if (named.size() == 1 && tuples.size() < most && cells.Find(row[0]) < 0)
    {
        tuples.push_back(made);
        cells.Add(row[0]);
    }
    return made;
}

nb::list
CellTuples(nb::handle given)
{
    const Array<const Cell, 2> serving(given, {ANY, ANY});
    nb::list tuples;
    for (Index row = 0; row < serving.Size(); ++row)
    {
        tuples.append(TupleOfCells(serving.Row(row)));
    }
    return tuples;
}

nb::dict
Association(nb::handle givenVehicles, nb::handle givenServing, Index members)
{
    const Array<const Vehicle> vehicle(givenVehicles, {ANY});
    const Array<const Cell, 2> serving(givenServing, {vehicle.Size(), ANY});
    members = std::clamp<Index>(members, 0, serving.Size(1));
    nb::dict association;
    for (Index row = 0; row < vehicle.Size(); ++row)
    {
        association[nb::int_(vehicle[row])] = TupleOfCells(serving.Row(row).first(members));
    }
    return association;
}

} // namespace

void
BindReports(nb::module_& module)
{
    module.def("levels", Levels);
    module.def("cell_tuples", CellTuples);
    module.def("association", Association);
    module.def("count_cells", CountCells);
}

} // namespace honor
