#include "assignment.h"

namespace honor
{
namespace
{

constexpr double OVERFULL_COST = 1e7;
// So few are matched in one go, which is quicker than finding out who contests what.
constexpr Index FEW_VEHICLES = 16;
// The Hungarian method needs a matrix of vehicles by seats, which is too slow for any more.
constexpr size_t MOST_RIVALS = 128;

/// By cell, whether it has too many vehicles if each takes that column.
std::vector<char>
Overflowing(const Choices& choices, const std::vector<Index>& columns)
{
    std::vector<Index> free = choices.seats;
    std::vector<char> overflowing(free.size());
    for (Index row = 0; row < choices.Count(); ++row)
    {
        const Index cell = choices.CellAt(row, columns[row]);
        overflowing[cell] = --free[cell] < 0;
    }
    return overflowing;
}

/// SciPy's Hungarian method: the column for each row, with the highest sum.
Array<const Index>
Hungarian(const Array<double, 2>& matrix)
{
    const nb::handle solve = Imported<"scipy.optimize", "linear_sum_assignment">();
    const nb::object columns = solve(matrix.Object(), true)[1];
    return IndicesBelow(columns, {matrix.Size()}, matrix.Size(1));
}

/// Each rival takes a contested seat, or a way out of its own: its best other cell, or to overflow.
void
Match(const Choices& choices,
      const std::vector<Index>& rivals,
      const std::vector<char>& contested,
      const std::vector<char>& overfull,
      std::vector<Index>& chosen)
{
    const auto isWanted = [&](Index row, Index column) {
        return contested[choices.CellAt(row, column)] && choices.Score(row, column) > -INFINITE;
    };
    // A cell's seats are the matrix's columns from its entry here to the next cell's.
    std::vector<Index> first(choices.seats.size() + 1);
    for (const Index row : rivals)
    {
        for (Index column = 0; column < choices.width; ++column)
        {
            first[choices.CellAt(row, column) + 1] += isWanted(row, column);
        }
    }
    for (size_t cell = 0; cell < choices.seats.size(); ++cell)
    {
        first[cell + 1] = first[cell] + std::clamp<Index>(choices.seats[cell], 0, first[cell + 1]);
    }

    const Index count = Index(rivals.size()), seats = first.back();
    const auto matrix = Array<double, 2>::Full({count, seats + count}, -INFINITE);
    for (Index rival = 0; rival < count; ++rival)
    {
        const Index row = rivals[rival];
        double& wayOut = matrix(rival, seats + rival);
        for (Index column = 0; column < choices.width; ++column)
        {
            const Index cell = choices.CellAt(row, column);
            double score = choices.Score(row, column);
            if (isWanted(row, column))
            {
                std::fill(&matrix(rival, first[cell]), &matrix(rival, first[cell + 1]), score);
                const bool stranded = column == choices.serving[row] && overfull[cell];
                score = stranded ? score - OVERFULL_COST : -INFINITE;
            }
            if (score > wayOut)
            {
                wayOut = score;
                chosen[row] = column;
            }
        }
    }
    const auto taken = Hungarian(matrix);
    for (Index rival = 0; rival < count; ++rival)
    {
        for (Index row = rivals[rival], column = 0; column < choices.width; ++column)
        {
            const Index cell = choices.CellAt(row, column);
            if (isWanted(row, column) && first[cell] <= taken[rival] &&
                taken[rival] < first[cell + 1])
            {
                chosen[row] = column;
            }
        }
    }
}

/// To overflow is to take a seat in one more cell, which has room for all.
std::vector<Index>
AugmentedWithOverflow(const Choices& choices, const std::vector<char>& overfull)
{
    Choices wider{choices.width + 1, {}, {}, choices.serving, choices.seats};
    wider.seats.push_back(choices.Count());
    for (Index row = 0; row < choices.Count(); ++row)
    {
        for (Index column = 0; column < choices.width; ++column)
        {
            wider.scores.push_back(choices.Score(row, column));
            wider.cells.push_back(choices.CellAt(row, column));
        }
        const Index own = choices.serving[row];
        const bool stranded = overfull[choices.CellAt(row, own)];
        wider.scores.push_back(stranded ? choices.Score(row, own) - OVERFULL_COST : -INFINITE);
        wider.cells.push_back(Index(choices.seats.size()));
    }
    std::vector<Index> chosen = Augmented(wider);
    for (Index row = 0; row < choices.Count(); ++row)
    {
        chosen[row] = chosen[row] == choices.width ? choices.serving[row] : chosen[row];
    }
    return chosen;
}

nb::object
AssignColumns(nb::handle givenScores, nb::handle givenServing, nb::handle givenSeats)
{
    const Array<const double, 2> scores(givenScores, {ANY, ANY});
    const Index count = scores.Size(), width = scores.Size(1);
    const auto serving = IndicesBelow(givenServing, {count}, width);
    const Array<const Index> seats(givenSeats, {width});
    Choices choices{width,
                    {scores.All().begin(), scores.All().end()},
                    std::vector<Index>(count * width),
                    {serving.All().begin(), serving.All().end()},
                    {seats.All().begin(), seats.All().end()}};
    for (Index link = 0; link < count * width; ++link)
    {
        choices.cells[link] = link % width;
    }
    return Array<Index>::Of(Assign(std::move(choices))).Object();
}

} // namespace

// Everyone takes their best cell, and only the rivals for a cell that overflows are matched. Their
// second choices may overflow another, which then joins in. The result is that of matching all.
std::vector<Index>
Assign(Choices choices)
{
    const std::vector<char> overfull = Overflowing(choices, choices.serving);
    std::vector<Index> best(choices.Count());
    for (Index row = 0; row < choices.Count(); ++row)
    {
        for (Index column = 0; column < choices.width; ++column)
        {
            // A cell keeps an overflow only if nobody moves onto it, so it takes no one new.
            if (overfull[choices.CellAt(row, column)] && column != choices.serving[row])
            {
                choices.scores[row * choices.width + column] = -INFINITE;
            }
        }
        best[row] = choices.Best(row);
    }
    std::vector<Index> chosen = best;
    std::vector<char> contested(choices.seats.size());
    while (true)
    {
        bool settled = true;
        const std::vector<char> overflowing = Overflowing(choices, chosen);
        for (size_t cell = 0; cell < contested.size(); ++cell)
        {
            settled &= contested[cell] || !overflowing[cell];
            contested[cell] |= overflowing[cell] || choices.Count() <= FEW_VEHICLES;
        }
        if (settled)
        {
            return chosen;
        }
        std::vector<Index> rivals;
        for (Index row = 0; row < choices.Count(); ++row)
        {
            if (contested[choices.CellAt(row, best[row])])
            {
                rivals.push_back(row);
            }
        }
        if (rivals.size() > MOST_RIVALS)
        {
            return AugmentedWithOverflow(choices, overfull);
        }
        chosen = best;
        Match(choices, rivals, contested, overfull, chosen);
    }
}

void
BindAssignment(nb::module_& module)
{
    module.def("assign", AssignColumns);
}

} // namespace honor
