// MeasurementReports of TS 38.331 without extensions: from bits to codes, and from those to arrays.
#include "octets.h"
#include "reports.h"

#include <cstring>
#include <numeric>

namespace honor
{
namespace
{

constexpr int PCI_COUNT = 1008; // TS 38.211 7.4.2.1
constexpr int CODES = 128;
constexpr int16_t ABSENT = -1;
/// A PCI, and the codes of RSRP, RSRQ and SINR.
using Result = std::array<int16_t, 4>;
constexpr std::array<Quantity, 3> CODED{RSRP, RSRQ, SINR};

/// Unaligned PER.
class Bits
{
  public:
    explicit Bits(std::string_view data)
        : m_octets(data)
    {
    }

    int16_t Take(int count)
    {
        for (; m_count < count; m_count += 8)
        {
            m_held = m_held << 8 | uint32_t(m_octets.Number(1));
        }
        m_count -= count;
        return int16_t(m_held >> m_count & ((1 << count) - 1));
    }

    /// With results on its SSB, and perhaps on that SSB's beams.
    Result Cell()
    {
        const int head = Take(2); // An extension, a PCI
        const int16_t pci = head & 1 ? Take(10) : ABSENT;
        const int kinds = Take(3); // Beams, SSB, CSI-RS
        Expect(head < 2 && (kinds & 3) == 2 && pci < PCI_COUNT);
        const Result result = Codes(pci);
        if (kinds & 4)
        {
            Expect(Take(2) == 2);
            for (int beams = Take(6) + 1; beams; --beams)
            {
                if (Take(7) >> 6) // Whether it has results, and its index
                {
                    Codes(ABSENT);
                }
            }
        }
        return result;
    }

  private:
    Result Codes(int16_t pci)
    {
        const int given = Take(3);
        return {pci,
                given & 4 ? Take(7) : ABSENT,
                given & 2 ? Take(7) : ABSENT,
                given & 1 ? Take(7) : ABSENT};
    }

    Octets m_octets;
    uint32_t m_held = 0;
    int m_count = 0;
};

nb::object
Results(const nb::bytes& data)
{
    return IfUsual([&] {
        Bits bits(ViewOf(data));
        const int hasNeighbours = bits.Take(10), measId = bits.Take(6) + 1;
        // One serving entry, of the primary cell, with neither an extension nor a best neighbour
        Expect(hasNeighbours <= 1 && !bits.Take(12));
        std::array<Result, 9> results{bits.Cell()};
        Expect(!hasNeighbours || !bits.Take(1));
        const size_t count = hasNeighbours ? bits.Take(3) + 2 : 1;
        for (size_t each = 1; each < count; ++each)
        {
            results[each] = bits.Cell();
        }
        const int pci = results[0][0];
        return nb::object(nb::make_tuple(measId,
                                         pci == ABSENT ? nb::none() : nb::cast(pci),
                                         nb::bytes(results.data(), count * sizeof(Result))));
    });
}

/// `honor.sources.rrc.arrays.Neighbours`.
class Neighbours
{
  public:
    explicit Neighbours(nb::handle neighbours)
        : serving(Get<"serving">(neighbours), {ANY}),
          m_cells(Get<"cells">(neighbours), {serving.Size(), PCI_COUNT + 1}),
          m_resolve(Get<"resolve">(neighbours))
    {
    }

    /// Negative for one that is no target.
    Cell CellOf(Index place, int pci)
    {
        Cell& cell = m_cells(place, pci == ABSENT ? PCI_COUNT : Below(pci, PCI_COUNT));
        if (cell == UNRESOLVED)
        {
            cell = nb::cast<Cell>(m_resolve(place, pci == ABSENT ? nb::none() : nb::cast(pci)));
        }
        if (cell < 0 && ~cell < Cell(dropped.size()))
        {
            ++dropped[~cell];
        }
        return cell;
    }

    static constexpr Cell UNRESOLVED = -4;
    const Array<const Cell> serving;
    std::array<Index, 3> dropped{};

  private:
    Array<Cell, 2> m_cells;
    nb::object m_resolve;
};

double
Figure(nb::handle given)
{
    return given.is_none() ? NOT_MEASURED : nb::cast<double>(given);
}

nb::tuple
ReportsOf(nb::list measured, int64_t timeMs, nb::handle givenNeighbours, nb::handle givenLevels)
{
    Neighbours neighbours(givenNeighbours);
    const Array<const double, 2> inDb(givenLevels, {CODED.size(), CODES});
    const Index count = Index(measured.size());
    std::vector<std::tuple<Vehicle, int64_t, Index>> order(count);
    for (Index place = 0; place < count; ++place)
    {
        const auto report = nb::cast<nb::tuple>(measured[place]);
        Below(6, Index(report.size()));
        order[place] = {nb::cast<Vehicle>(report[1]), nb::cast<int64_t>(report[0]), place};
    }
    std::ranges::sort(order);

    const auto vehicle = Array<Vehicle>::Empty({count});
    const auto serving = Array<Cell, 2>::Empty({count, 1});
    const NewReports reports(count);
    std::ranges::fill(reports.scalars.All(), NOT_MEASURED);
    LinkRows links;
    links.Reserve(9 * count);
    std::vector<Cell> named;
    for (Index row = 0; row < count; ++row)
    {
        const auto [ue, atMs, given] = order[row];
        const auto report = nb::cast<nb::tuple>(measured[given]);
        const Index place = Below(nb::cast<Index>(report[2]), neighbours.serving.Size());
        vehicle[row] = ue;
        serving[row] = neighbours.serving[place];
        reports.kind[row] = nb::cast<int8_t>(report[3]);
        reports.ageS[row] = double(std::max<int64_t>(timeMs - atMs, 0)) / 1000;
        reports.scalars(row, THROUGHPUT_MBPS) = Figure(report[5]);
        reports.scalars(row, RATE_SHARE) = Figure(report[6]);

        const auto results = nb::cast<nb::bytes>(report[4]);
        named.clear();
        for (size_t at = 0; at + sizeof(Result) <= results.size(); at += sizeof(Result))
        {
            Result result;
            std::memcpy(&result, results.c_str() + at, sizeof(Result));
            Link link{at ? neighbours.CellOf(place, result[0]) : serving[row], reports.ageS[row]};
            if (link.cell < 0 || std::ranges::count(named, link.cell))
            {
                continue; // Of two results for one cell, the first counts.
            }
            named.push_back(link.cell);
            for (size_t each = 0; each < CODED.size(); ++each)
            {
                if (const int code = result[1 + each]; code != ABSENT)
                {
                    link.values[CODED[each]] = inDb(each, Below(code, CODES));
                }
            }
            if (link.BestQuantity() < QUANTITIES)
            {
                links.Add(link);
            }
        }
        links.Close(serving[row]);
    }
    const auto [first, second, third] = neighbours.dropped;
    return nb::make_tuple(reports.With(vehicle.Object(), serving.Object(), links.Rows()),
                          nb::make_tuple(first, second, third));
}

} // namespace

void
BindRrc(nb::module_& module)
{
    module.attr("UNRESOLVED") = Neighbours::UNRESOLVED;
    module.def("rrc_results", Results);
    module.def("rrc_reports", ReportsOf);
}

} // namespace honor
