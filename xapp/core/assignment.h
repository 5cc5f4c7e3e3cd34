// Hungarian matching of vehicles to the cells' seats (Eq. 1b and 1c, section III-B3).
#pragma once

#include "reports.h"

namespace honor
{

/// What each vehicle may choose from. `scores` and `cells` have `width` entries for each.
struct Choices
{
    Index Count() const
    {
        return Index(serving.size());
    }

    double Score(Index row, Index column) const
    {
        return scores[row * width + column];
    }

    Index CellAt(Index row, Index column) const
    {
        return cells[row * width + column];
    }

    /// The first of the highest.
    Index Best(Index row) const
    {
        const auto own = std::span(scores).subspan(row * width, width);
        return std::ranges::max_element(own) - own.begin();
    }

    Index width;
    /// -inf for a link that is ruled out.
    std::vector<double> scores;
    /// Indices of `seats`.
    std::vector<Index> cells;
    /// The column that stays, which must be allowed.
    std::vector<Index> serving;
    std::vector<Index> seats;
};

/// The column of each vehicle that maximises the summed score. An overfull cell is repaired as far
/// as there is room.
std::vector<Index> Assign(Choices choices);

/// The same by successive shortest paths, for any number of vehicles. All of them must fit.
std::vector<Index> Augmented(const Choices& choices);

} // namespace honor
