#pragma once

#include "arrays.h"

#include <vector>

namespace honor
{

/// Numbers ids from 0, in the order in which they first come.
class Numbering
{
  public:
    Index Add(int64_t id)
    {
        Index* number = &m_numbers[Place(id)];
        if (*number >= 0)
        {
            return *number;
        }
        *number = Index(m_ids.size());
        m_ids.push_back(id);
        if (4 * m_ids.size() > m_numbers.size())
        {
            m_bits += 2;
            m_numbers.assign(size_t(1) << m_bits, -1);
            for (size_t each = 0; each < m_ids.size(); ++each)
            {
                m_numbers[Place(m_ids[each])] = Index(each);
            }
        }
        return Index(m_ids.size()) - 1;
    }

    /// -1 for one that has not come.
    Index Find(int64_t id) const
    {
        return m_numbers[Place(id)];
    }

    const std::vector<int64_t>& Ids() const
    {
        return m_ids;
    }

  private:
    size_t Place(int64_t id) const
    {
        size_t place = uint64_t(id) * 0x9E3779B97F4A7C15 >> (64 - m_bits); // Fibonacci hashing
        while (m_numbers[place] >= 0 && m_ids[m_numbers[place]] != id)
        {
            place = (place + 1) & (m_numbers.size() - 1);
        }
        return place;
    }

    int m_bits = 6;
    std::vector<Index> m_numbers = std::vector<Index>(size_t(1) << m_bits, -1);
    std::vector<int64_t> m_ids;
};

} // namespace honor
