// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "settings.h"

namespace honor::cellular
{

/// Radio link monitoring (TS 38.331 5.3.10), with one indication in each tick.
class LinkMonitor
{
  public:
    void Indicate(Ms now, float sinrDb, const RrcSettings& settings)
    {
        const bool running = IsT310Running();
        if (running ? sinrDb > settings.qInDb : sinrDb < settings.qOutDb)
        {
            if (++m_inARow == (running ? settings.n311 : settings.n310))
            {
                m_inARow = 0;
                m_t310Ends = running ? NEVER : now + settings.t310Ms;
            }
        }
        else
        {
            m_inARow = 0;
        }
    }

    bool IsT310Running() const
    {
        return m_t310Ends != NEVER;
    }

    bool HasFailed(Ms now) const
    {
        return now >= m_t310Ends;
    }

  private:
    int m_inARow = 0;
    Ms m_t310Ends = NEVER;
};

} // namespace honor::cellular
