// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "ue.h"

#include <deque>
#include <map>

namespace honor::cellular
{

/// The UEs, the cells' resources that they share, and the way to the xApp and back.
class Network
{
  public:
    Network(const RrcSettings& settings, int cells);
    Network(const Network&) = delete; // The UEs refer to its settings.

    /// A UE that has this id must have left by `enters`.
    void Enter(int64_t vehicle, std::unique_ptr<Drive> drive, Ms enters, Ms leaves);
    /// The xApp sends a control now.
    void Command(int64_t vehicle, int target);
    /// Runs to `end`, or until an event report reaches the xApp. Returns the time then.
    Ms Run(Ms end);
    /// What has reached the xApp since the last call.
    Messages TakeArrived();

    int ignoredControls = 0;
    Ms idleMs = 0; ///< Summed over the UEs that have not yet found a cell.

  private:
    struct Control
    {
        Ms sent;
        int64_t vehicle;
        int target;
    };

    struct Entry
    {
        int64_t vehicle;
        std::unique_ptr<Drive> drive;
        Ms leaves;
    };

    void Tick(Ms now);
    void ShareResources();

    const RrcSettings m_settings;
    Ms m_now = 0;
    Ms m_nextTick = 0;
    std::multimap<Ms, Entry> m_entering;
    std::map<int64_t, Ue> m_ues;
    std::vector<float> m_load;
    std::vector<int> m_busyCells;
    std::deque<Control> m_controls;
    Messages m_underWay;
    std::deque<Ms> m_eventArrivals;
};

} // namespace honor::cellular
