// `honor.reports.Reports`, which says what these constants and arrays mean.
#pragma once

#include "arrays.h"

#include <cmath>
#include <limits>
#include <vector>

namespace honor
{

using Cell = int64_t;
using Vehicle = int64_t;

constexpr double NOT_MEASURED = std::numeric_limits<double>::quiet_NaN();
constexpr double INFINITE = std::numeric_limits<double>::infinity();
constexpr double NOT_HEARD = -INFINITE;
constexpr Cell NO_CELL = -1;
constexpr double NOISE_DBM = -122.0;
constexpr double SINR_FLOOR_DB = -23.0;

enum Quantity
{
    SNR,
    RSRP,
    SINR,
    RSRQ,
    QUANTITIES
};

enum Scalar
{
    LATENCY_MS = 0,
    TB_TOTAL = 2,
    PACKETS_SENT = 6,
    PACKETS_DELIVERED,
    THROUGHPUT_MBPS,
    RATE_SHARE,
    SCALARS
};

enum ReportKind : int8_t
{
    COMPLETE,
    PARTIAL,
    EVENT
};

/// As `honor.snapshot.seconds`.
inline double
Seconds(double span)
{
    constexpr double whole = 1.5 * (int64_t(1) << 52);
    return (span * 1e4 + whole - whole) / 1e4;
}

/// As `np.fmax` for a `least` that is a number, and quicker than `std::fmax`.
template <typename T>
T
AtLeast(T value, std::type_identity_t<T> least)
{
    return value > least ? value : least;
}

/// What a UE measured of one cell.
struct Link
{
    Cell cell;
    double ageS;
    std::array<double, QUANTITIES> values{NOT_MEASURED, NOT_MEASURED, NOT_MEASURED, NOT_MEASURED};

    /// The first that has a value, or `QUANTITIES`.
    int BestQuantity() const
    {
        int quantity = 0;
        while (quantity < QUANTITIES && std::isnan(values[quantity]))
        {
            ++quantity;
        }
        return quantity;
    }
};

/// The links of many UEs, one row after the other. Each row has a cell at most once.
class LinkRows
{
  public:
    void Reserve(size_t links)
    {
        m_links.reserve(links);
    }

    /// In the open row.
    Link* Find(Cell cell)
    {
        const auto open = std::span(m_links).subspan(m_starts.back());
        const auto found = std::ranges::find(open, cell, &Link::cell);
        return found == open.end() ? nullptr : &*found;
    }

    Link& Add(const Link& link)
    {
        return m_links.emplace_back(link);
    }

    /// Puts the open row in order, with its primary cell first even if that was not measured.
    void Close(Cell primary);
    std::vector<std::span<const Link>> Rows() const;

    std::span<const Link> Row(Index row) const
    {
        return std::span(m_links).subspan(m_starts[row], m_starts[row + 1] - m_starts[row]);
    }

  private:
    std::vector<Link> m_links;
    std::vector<size_t> m_starts{0};
};

struct Reports
{
    explicit Reports(nb::handle reports);

    Link LinkAt(Index row, Index column) const
    {
        const double* own = &values(row, column);
        return {cells(row, column), cellAgeS(row, column), {own[0], own[1], own[2], own[3]}};
    }

    Array<const Cell, 2> cells;
    Index count;
    Index width;
    Array<const Vehicle> vehicle;
    Array<const Cell, 2> serving;
    Array<const int8_t> kind;
    Array<const double> ageS;
    Array<const double, 2> scalars;
    Array<const double, 3> values;
    Array<const double, 2> cellAgeS;
};

/// The arrays of new `Reports`, but for `vehicle` and `serving`. Every entry must be written.
struct NewReports
{
    explicit NewReports(Index count);
    /// Takes a row for each report. Returns a `Reports` that has its levels already.
    nb::object With(nb::handle vehicle,
                    nb::handle serving,
                    std::span<const std::span<const Link>> rows) const;

    Array<int8_t> kind;
    Array<double> ageS;
    Array<double, 2> scalars;
};

/// A row for each UE, of which column 0 is its serving cell's.
inline Array<const double, 2>
LevelsOf(nb::handle reports, Index count = ANY, Index width = ANY)
{
    Array<const double, 2> levelDb(Get<"level_db">(reports), {count, width});
    Below(0, levelDb.Size(1));
    return levelDb;
}

} // namespace honor
