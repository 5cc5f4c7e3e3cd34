// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "channel.h"

namespace honor::cellular
{

/// A UE's measurement of each cell that it hears, and the A3 events on them (TS 38.331 5.5).
class Measurements
{
  public:
    Measurements(const RrcSettings& settings, uint64_t key);

    /// A cell that `links` leave out is forgotten. The serving one is taken at the floor instead.
    void Take(Ms now, const std::vector<Link>& links, int serving);
    /// Moves the SINRs that link monitoring reads by one tick.
    void Smooth();
    /// Stops every time to trigger, as a change of cell does (5.5.6.1).
    void Restart();

    float MonitoredDb(int cell) const;
    /// The strongest cell that is in sync, if any is.
    int Suitable() const;
    /// The strongest cell for which the RAN's own A3 has fired, if it has.
    int RanTarget(Ms now, int serving);
    /// Whether a new cell has met the reports' A3 for its time to trigger.
    bool EventDue(Ms now, int serving);
    /// The serving cell and the strongest neighbours, in the steps of TS 38.133.
    std::vector<Link> Reported(int serving, bool onlyTriggered) const;

  private:
    struct Cell
    {
        Link filtered;
        float ranDbm; ///< Filtered for the RAN's own A3.
        float trueSinrDb;
        float monitoredDb;
        Ms ranEntered = NEVER;
        Ms eventCrossed = NEVER; ///< Since when it has met the condition to enter, or to leave.
        bool triggered = false;
    };

    const Cell* Find(int cell) const;

    const RrcSettings& m_settings;
    uint64_t m_key;
    Ms m_sampled = 0;
    std::vector<Cell> m_cells;
    std::vector<Cell> m_previous;
};

} // namespace honor::cellular
