// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "settings.h"

#include <span>
#include <vector>

namespace honor::cellular
{

/// What a UE would measure of one cell if it measured without error.
struct Link
{
    int cell;
    float rsrpDbm;
    float sinrDb;
    float rsrqDb; ///< NaN where it is not known.
};

/// One UE's way through the radio channel.
class Drive
{
  public:
    virtual ~Drive() = default;

    /**
     * Called at every tick, with each cell's share of busy resources.
     * @return whether there is a new sample. `links` then holds the cells heard, ascending.
     */
    virtual bool Sample(Ms now, std::span<const float> load, std::vector<Link>& links) = 0;
};

} // namespace honor::cellular
