// Lines up what a policy remembers of each UE with the rows of the next Snapshot.
#pragma once

#include "reports.h"

namespace honor
{

class Memory
{
  public:
    explicit Memory(double slotS)
        : m_slotS(slotS)
    {
    }

    struct Recalled
    {
        std::vector<Index> rows;
        std::vector<double> elapsedS;
        std::vector<Index> absent;
        /// Whether all that was stored is still in its place.
        bool unchanged;
    };

    Recalled Recall(nb::handle snapshot);

    /// For `pickle` and `copy`.
    nb::tuple Saved() const;
    static Memory Restored(nb::tuple saved);

    Index Size() const
    {
        return Index(m_keys.size());
    }

    void Forget()
    {
        m_keys.clear();
        m_timeS.clear();
    }

  private:
    double m_slotS;
    // By stored row: whose it is, and the time of its last report, or NaN if it is void.
    std::vector<int64_t> m_keys;
    std::vector<double> m_timeS;
};

class LinkMemory
{
  public:
    LinkMemory(double slotS, Index numbers);

    struct Recalled
    {
        Array<double, 3> state;
        std::vector<double> elapsedS;
        std::vector<Cell> servedBy;
    };

    Recalled Recall(nb::handle snapshot);

    nb::tuple Saved() const;
    static LinkMemory Restored(nb::tuple saved);

  private:
    struct Stored
    {
        std::span<const Cell> cells;
        std::span<const double> values;
    };

    struct Away
    {
        std::vector<Cell> cells;
        std::vector<double> values;
    };

    Stored At(Index row) const;
    Recalled Realign(Memory::Recalled recalled, const Array<const Cell, 2>& cells);
    void Relink(const Stored& from, std::span<const Cell> cells, double* values) const;

    Memory m_memory;
    Index m_numbers;
    std::vector<Cell> m_cells;
    Array<double, 3> m_values;
    /// The stored rows that follow those of the last Snapshot.
    std::vector<Away> m_away;
};

} // namespace honor
