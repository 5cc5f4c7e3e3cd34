// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "channel.h"

#include <utility>

namespace honor::cellular
{

/// Each sample stands until the next, whatever the load.
class RecordedDrive : public Drive
{
  public:
    /// Rows of time in ms, cell, RSRP, SINR and RSRQ, by time and cell. An RSRP of -inf only marks
    /// a sample's time.
    explicit RecordedDrive(std::span<const double> rows)
    {
        for (size_t i = 0; i + 4 < rows.size(); i += 5)
        {
            m_rows.push_back(
                {Ms(rows[i]),
                 {int(rows[i + 1]), float(rows[i + 2]), float(rows[i + 3]), float(rows[i + 4])}});
        }
    }

    bool Sample(Ms now, std::span<const float>, std::vector<Link>& links) override
    {
        const size_t first = m_next;
        for (; m_next < m_rows.size() && m_rows[m_next].first <= now; ++m_next)
        {
            const auto& [time, link] = m_rows[m_next];
            if (m_next == first || time != m_rows[m_next - 1].first)
            {
                links.clear();
            }
            if (link.rsrpDbm > -1e9F)
            {
                links.push_back(link);
            }
        }
        return m_next > first;
    }

  private:
    std::vector<std::pair<Ms, Link>> m_rows;
    size_t m_next = 0;
};

} // namespace honor::cellular
