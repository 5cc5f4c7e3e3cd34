// Every vehicle starts on its best cell. A cell with too many then passes one on, along the chain
// of moves that loses the least score and ends at a free seat. Each cell has a price, which keeps
// the cost of every move at 0 or more, so that Dijkstra's search finds that chain. The search stops
// at the first free seat, and so its work depends on the crowd around the cell and not on the
// road's size.
#include "assignment.h"

#include <map>
#include <queue>

namespace honor
{
namespace
{

/// The least first: a cost, and a link or a cell.
using Heap = std::
    priority_queue<std::pair<double, Index>, std::vector<std::pair<double, Index>>, std::greater<>>;

class Seating
{
  public:
    explicit Seating(const Choices& choices)
        : columns(choices.Count()),
          m_choices(choices),
          m_cells(choices.seats.size())
    {
        for (size_t cell = 0; cell < m_cells.size(); ++cell)
        {
            m_cells[cell].free = choices.seats[cell];
        }
        for (Index row = 0; row < choices.Count(); ++row)
        {
            Seat(row, choices.Best(row));
            --m_cells[CellOf(row)].free;
        }
        for (Index cell = 0; cell < Index(m_cells.size()); ++cell)
        {
            while (m_cells[cell].free < 0)
            {
                Relieve(cell);
            }
        }
    }

    std::vector<Index> columns;

  private:
    struct State
    {
        Index free = 0;
        double price = 0;
        /// Vehicles whose moves are not yet in `moves`.
        std::vector<Index> arrived;
        /// By target, the score that each loses. It may hold moves of vehicles that have left.
        std::map<Index, Heap> moves;

        // Of the search that is under way
        double cost = INFINITE;
        bool passed = false;
        Index arrival = -1;
    };

    Index CellOf(Index row) const
    {
        return m_choices.CellAt(row, columns[row]);
    }

    void Seat(Index row, Index column)
    {
        columns[row] = column;
        m_cells[CellOf(row)].arrived.push_back(row);
    }

    std::map<Index, Heap>& MovesFrom(Index cell)
    {
        for (const Index row : m_cells[cell].arrived)
        {
            for (Index column = 0; CellOf(row) == cell && column < m_choices.width; ++column)
            {
                const double lost =
                    m_choices.Score(row, columns[row]) - m_choices.Score(row, column);
                if (const Index target = m_choices.CellAt(row, column);
                    lost < INFINITE && target != cell)
                {
                    m_cells[cell].moves[target].emplace(lost, row * m_choices.width + column);
                }
            }
        }
        m_cells[cell].arrived.clear();
        return m_cells[cell].moves;
    }

    void Relieve(Index start)
    {
        std::vector<Index> reached{start};
        Index end = Search(start, reached);
        const double total = m_cells[end].cost;
        --m_cells[end].free;
        ++m_cells[start].free;
        while (end != start)
        {
            const Index link = m_cells[end].arrival, row = link / m_choices.width;
            end = CellOf(row);
            Seat(row, link % m_choices.width);
        }
        for (const Index cell : reached)
        {
            State& state = m_cells[cell];
            state.price += state.passed ? total - state.cost : 0;
            state.cost = INFINITE;
            state.passed = false;
        }
    }

    /// Returns the nearest cell with a free seat.
    Index Search(Index start, std::vector<Index>& reached)
    {
        Heap queue;
        queue.emplace(m_cells[start].cost = 0, start);
        double toASeat = INFINITE;
        while (!queue.empty())
        {
            const auto [cost, cell] = queue.top();
            queue.pop();
            if (m_cells[cell].free > 0)
            {
                return cell;
            }
            if (std::exchange(m_cells[cell].passed, true))
            {
                continue;
            }
            for (auto& [target, moves] : MovesFrom(cell))
            {
                while (!moves.empty() && CellOf(moves.top().second / m_choices.width) != cell)
                {
                    moves.pop();
                }
                State& next = m_cells[target];
                if (moves.empty() || next.passed)
                {
                    continue;
                }
                const double total = cost - m_cells[cell].price + moves.top().first + next.price;
                if (total < std::min(toASeat, next.cost))
                {
                    if (next.cost == INFINITE)
                    {
                        reached.push_back(target);
                    }
                    next.cost = total;
                    next.arrival = moves.top().second;
                    toASeat = next.free > 0 ? total : toASeat;
                    queue.emplace(total, target);
                }
            }
        }
        throw nb::value_error("the vehicles do not fit the seats");
    }

    const Choices& m_choices;
    std::vector<State> m_cells;
};

} // namespace

std::vector<Index>
Augmented(const Choices& choices)
{
    return Seating(choices).columns;
}

} // namespace honor
