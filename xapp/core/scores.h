#pragma once

#include "reports.h"

namespace honor
{

/// The cost of a link that is taken only to drain a cell or to repair an overfull one.
constexpr double LAST_RESORT = 1e3;

/// A neighbour that was not heard has no level. A serving cell that was not is at the floor.
inline double
HeardDb(double levelDb, bool isServing)
{
    return levelDb != NOT_HEARD ? levelDb : isServing ? SINR_FLOOR_DB : NOT_MEASURED;
}

} // namespace honor
