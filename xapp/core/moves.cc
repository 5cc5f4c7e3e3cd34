// From a policy's scores to the moves of the best assignment within the Controller's limits.
#include "assignment.h"
#include "numbering.h"

namespace honor
{
namespace
{

// Of staying on a cell that is draining, or that a preference rules out.
constexpr double DRAINING_COST = 1e5;

Numbering
Members(nb::handle ids)
{
    Numbering members;
    for (const nb::handle id : ids)
    {
        members.Add(nb::cast<int64_t>(id));
    }
    return members;
}

class Moves
{
  public:
    Moves(nb::handle reports, nb::handle scores)
        : m_cells(Get<"cells">(reports), {ANY, ANY}),
          m_count(m_cells.Size()),
          m_width(m_cells.Size(1)),
          m_vehicle(Get<"vehicle">(reports), {m_count}),
          m_levelDb(LevelsOf(reports, m_count, m_width)),
          m_scores(scores, {m_count, m_width})
    {
        for (Index row = 0; row < m_count; ++row)
        {
            if (!std::isfinite(m_scores(row, 0)))
            {
                throw nb::value_error(
                    "the score of a vehicle's serving cell is not a finite number");
            }
        }
    }

    nb::dict Within(nb::handle limits, nb::handle movable, nb::handle up, nb::handle seats) const
    {
        Choices choices{m_width, Limited(limits, movable), {}, std::vector<Index>(m_count), {}};
        Seat(choices, limits, up, seats);
        const std::vector<Index> chosen = Assign(std::move(choices));
        nb::dict moves;
        for (Index row = 0; row < m_count; ++row)
        {
            if (chosen[row])
            {
                moves[nb::int_(m_vehicle[row])] = nb::make_tuple(m_cells(row, chosen[row]));
            }
        }
        return moves;
    }

  private:
    /// Calls `take` with the place of each of these pairs of vehicle and cell.
    template <typename Take> void EachOf(nb::handle links, Take take) const
    {
        Numbering vehicles;
        std::vector<std::pair<Vehicle, Cell>> pairs;
        for (const nb::handle link : links)
        {
            pairs.emplace_back(nb::cast<Vehicle>(link[0]), nb::cast<Cell>(link[1]));
            vehicles.Add(pairs.back().first);
        }
        std::ranges::sort(pairs);
        for (Index row = 0; row < m_count && !pairs.empty(); ++row)
        {
            const bool named = vehicles.Find(m_vehicle[row]) >= 0;
            for (Index column = 0; named && column < m_width; ++column)
            {
                if (std::ranges::binary_search(pairs,
                                               std::pair(m_vehicle[row], m_cells(row, column))))
                {
                    take(row * m_width + column, column);
                }
            }
        }
    }

    /// -inf for a link that is too weak or barred, or whose vehicle must stay or lacks its own.
    std::vector<double> Limited(nb::handle limits, nb::handle givenMovable) const
    {
        const double usableDb = Number<"usable_db">(limits);
        const Numbering pinned = Members(Get<"pinned">(limits));
        const Numbering movable = givenMovable.is_none() ? Numbering() : Members(givenMovable);
        const Numbering draining = Members(Get<"draining">(limits));
        std::vector<double> scores(m_scores.All().begin(), m_scores.All().end());
        for (Index row = 0; row < m_count; ++row)
        {
            const bool stays = std::isnan(m_levelDb(row, 0)) || pinned.Find(m_vehicle[row]) >= 0 ||
                               (!givenMovable.is_none() && movable.Find(m_vehicle[row]) < 0);
            for (Index link = row * m_width + 1; link < (row + 1) * m_width; ++link)
            {
                const bool allowed = m_levelDb[link] >= usableDb && std::isfinite(scores[link]);
                scores[link] = allowed && !stays ? scores[link] : -INFINITE;
            }
            scores[row * m_width] -= draining.Find(m_cells(row, 0)) >= 0 ? DRAINING_COST : 0;
        }
        EachOf(Get<"barred">(limits),
               [&](Index link, Index column) { scores[link] = column ? -INFINITE : scores[link]; });
        EachOf(Get<"unwanted">(limits),
               [&](Index link, Index column) { scores[link] -= column ? 0 : DRAINING_COST; });
        return scores;
    }

    /// Gives each cell its seats, and rules out those that take no one.
    void Seat(Choices& choices, nb::handle limits, nb::handle up, nb::handle seatsOf) const
    {
        const Numbering reporting = Members(up), closed = Members(Get<"closed">(limits));
        Numbering unsorted = reporting, named;
        for (Index row = 0; row < m_count; ++row)
        {
            unsorted.Add(m_cells(row, 0));
        }
        std::vector<Cell> ids = unsorted.Ids();
        // Of equally good assignments, the same is taken whatever the order.
        std::ranges::sort(ids);
        for (const Cell cell : ids)
        {
            named.Add(cell);
        }
        std::vector<Index> served(ids.size()), promised(ids.size());
        for (Index row = 0; row < m_count; ++row)
        {
            ++served[named.Find(m_cells(row, 0))];
        }
        for (const nb::handle item : Get<"items">(Get<"promised">(limits))())
        {
            if (const Index cell = named.Find(nb::cast<Cell>(item[0])); cell >= 0)
            {
                promised[cell] = nb::cast<Index>(item[1]);
            }
        }
        std::vector<char> open;
        for (size_t cell = 0; cell < ids.size(); ++cell)
        {
            const Index seats = nb::cast<Index>(seatsOf[nb::int_(ids[cell])]);
            const Index free = seats - promised[cell];
            const bool takes = reporting.Find(ids[cell]) >= 0 && closed.Find(ids[cell]) < 0;
            open.push_back(takes && served[cell] <= free);
            // A promise evicts no one.
            choices.seats.push_back(std::max(free, std::min(served[cell], seats)));
        }
        choices.cells.resize(choices.scores.size());
        for (Index row = 0; row < m_count; ++row)
        {
            choices.cells[row * m_width] = named.Find(m_cells(row, 0));
            for (Index link = row * m_width + 1; link < (row + 1) * m_width; ++link)
            {
                const Index cell = named.Find(m_cells[link]);
                choices.scores[link] = cell >= 0 && open[cell] ? choices.scores[link] : -INFINITE;
                choices.cells[link] = std::max<Index>(cell, 0);
            }
        }
    }

    Array<const Cell, 2> m_cells;
    Index m_count;
    Index m_width;
    Array<const Vehicle> m_vehicle;
    Array<const double, 2> m_levelDb;
    Array<const double, 2> m_scores;
};

nb::dict
BestMoves(nb::handle reports,
          nb::handle scores,
          nb::handle limits,
          nb::handle movable,
          nb::handle up,
          nb::handle seats)
{
    return Moves(reports, scores).Within(limits, movable, up, seats);
}

} // namespace

void
BindMoves(nb::module_& module)
{
    module.def("best_moves",
               BestMoves,
               nb::arg(),
               nb::arg(),
               nb::arg(),
               nb::arg().none(),
               nb::arg(),
               nb::arg());
}

} // namespace honor
