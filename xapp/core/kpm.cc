// A standard node's KPM reports, from their octets to `Reports`.
//
// It does what `honor.e2.dialects.standard` does with the reports that asn1tools has decoded.
#include "kpm_items.h"
#include "numbering.h"

#include <map>

namespace honor
{
namespace
{

// The fields that a measurement can fill: the quantities, then the scalars, then this.
constexpr int SECONDARY = int(QUANTITIES) + int(SCALARS);
constexpr int UNUSED = -1;

struct Meaning
{
    int field = UNUSED;
    /// That which the measurement's name holds, or 0.
    Cell cell = 0;
};

/// `honor.e2.units.Unit`.
struct Unit
{
    double InDb(double record) const
    {
        const double steps = std::clamp(record, lowest, highest) - origin;
        const bool possible = record >= least && record <= most;
        return possible ? originDb + steps * stepDb / recordsPerStep : NOT_MEASURED;
    }

    double least, most, lowest, highest, origin, originDb, stepDb, recordsPerStep;
};

/// The UEs of one indication.
struct Rows
{
    struct Ue
    {
        Vehicle vehicle;
        uint64_t guami;
        /// The size of its UE id, and then its octets.
        std::array<char, 1 + MAX_UE_ID_OCTETS> id;
        std::array<double, SCALARS> scalars;
        std::vector<Cell> secondaries;
    };

    Cell cell;
    std::vector<Ue> ues;
    LinkRows links;
};

class Reader
{
  public:
    Reader(
        nb::dict meanings, nb::list asked, nb::list units, nb::handle limits, nb::callable numberOf)
        : m_latencyUnitsPerMs(nb::cast<double>(limits[0])),
          m_maxLatencyMs(nb::cast<double>(limits[1])),
          m_maxCount(nb::cast<double>(limits[2])),
          m_maxCells(nb::cast<size_t>(limits[3])),
          m_numberOf(numberOf)
    {
        for (const auto [name, meaning] : meanings)
        {
            const int field = int(Below(nb::cast<int>(meaning[0]), SECONDARY + 1));
            m_meanings[nb::cast<nb::str>(name).c_str()] = {field, nb::cast<Cell>(meaning[1])};
        }
        for (const nb::handle column : asked)
        {
            const Meaning meaning = MeaningOf(nb::cast<nb::str>(column[0]).c_str());
            m_asked.emplace_back(meaning, nb::cast<Cell>(column[1]));
        }
        Below(QUANTITIES - 1, Index(units.size()));
        for (int quantity = 0; quantity < QUANTITIES; ++quantity)
        {
            const nb::object unit = units[quantity];
            const auto at = [&](int place) { return nb::cast<double>(unit[place]); };
            m_units[quantity] = {at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)};
        }
    }

    nb::object Read(Cell cell, const nb::bytes& message)
    {
        return IfUsual([&] {
            std::string joined;
            Octets body = KpmBody(ViewOf(message), joined);
            Expect(!body.Number(1));
            Rows rows{cell, {}, {}};
            m_impossible = 0;
            const size_t count = body.Number(2) + 1;
            for (size_t read = 0; read < count; ++read)
            {
                m_item.Read(body);
                if (!read) // What a message declares is no reason to take much memory.
                {
                    const size_t most = body.Rest().size() + m_item.records.size();
                    rows.ues.reserve(std::min(count, most));
                    rows.links.Reserve(std::min(count * m_item.records.size(), most));
                }
                Add(rows);
            }
            Expect(body.Rest().empty());
            // Only now, because an AMF is numbered when it is first seen in a sound message.
            const auto vehicles = Array<Vehicle>::Empty({Index(count)});
            for (size_t row = 0; row < count; ++row)
            {
                Rows::Ue& ue = rows.ues[row];
                auto offset = m_offsets.find(ue.guami);
                if (offset == m_offsets.end())
                {
                    const Vehicle numbered =
                        nb::cast<Vehicle>(m_numberOf(nb::bytes(&ue.id[1], ue.id[0])));
                    offset = m_offsets.emplace(ue.guami, numbered - ue.vehicle).first;
                }
                vehicles[row] = ue.vehicle += offset->second;
            }
            return nb::object(
                nb::make_tuple(nb::cast(std::move(rows)), vehicles.Object(), m_impossible));
        });
    }

  private:
    Meaning MeaningOf(std::string_view name) const
    {
        const auto found = m_meanings.find(name);
        return found == m_meanings.end() ? Meaning() : found->second;
    }

    /// Most items name the same measurements in the same places.
    const Meaning& MeaningAt(size_t place, std::string_view name)
    {
        m_lastNamed.resize(std::max(m_lastNamed.size(), place + 1));
        if (m_lastNamed[place].first != name)
        {
            Expect(std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; }));
            m_lastNamed[place] = {std::string(name), MeaningOf(name)};
        }
        return m_lastNamed[place].second;
    }

    void Add(Rows& rows)
    {
        const bool named = !m_item.columns.empty();
        Expect(named || m_item.records.size() == m_asked.size());
        Rows::Ue& ue =
            rows.ues.emplace_back(Rows::Ue{Vehicle(m_item.amfUeNgapId), m_item.guami, {}, {}, {}});
        ue.id[0] = char(m_item.ueId.copy(&ue.id[1], MAX_UE_ID_OCTETS));
        ue.scalars.fill(NOT_MEASURED);
        m_levels.clear();
        for (size_t place = 0; place < m_item.records.size(); ++place)
        {
            const auto [field, itsCell] =
                named ? MeaningAt(place, m_item.columns[place].name) : m_asked[place].first;
            const Cell label = named ? m_item.columns[place].cell : m_asked[place].second;
            const bool elsewhere = label != NO_CELL && label != rows.cell;
            const double record = m_item.records[place];
            if (field == UNUSED || std::isnan(record))
            {
                continue;
            }
            if (field < QUANTITIES)
            {
                m_levels.emplace_back(label > 0 ? label
                                      : itsCell ? itsCell
                                                : rows.cell,
                                      field,
                                      record);
            }
            else if (field == SECONDARY && record != 0 && elsewhere)
            {
                Expect(label > 0);
                ue.secondaries.push_back(label);
            }
            else if (field != SECONDARY && !elsewhere)
            {
                double& held = ue.scalars[field - QUANTITIES];
                // TS 28.552 counts the blocks of each layer apart.
                held = record + (field - QUANTITIES == TB_TOTAL && !std::isnan(held) ? held : 0);
            }
        }
        std::ranges::sort(ue.secondaries);
        Expect(std::ranges::adjacent_find(ue.secondaries) == ue.secondaries.end());
        AddLinks(rows);
        const size_t links = rows.links.Row(Index(rows.ues.size()) - 1).size();
        Expect(std::max(links, 1 + ue.secondaries.size()) <= m_maxCells);
        for (int scalar = 0; scalar < SCALARS; ++scalar)
        {
            const bool isLatency = scalar == LATENCY_MS;
            const double value = ue.scalars[scalar] / (isLatency ? m_latencyUnitsPerMs : 1);
            const bool possible = value >= 0 && value <= (isLatency ? m_maxLatencyMs : m_maxCount);
            ue.scalars[scalar] = !possible ? NOT_MEASURED : isLatency ? value : std::rint(value);
        }
    }

    void AddLinks(Rows& rows)
    {
        std::ranges::sort(m_levels);
        Link* link = nullptr;
        for (size_t place = 0; place < m_levels.size(); ++place)
        {
            const auto [cell, quantity, record] = m_levels[place];
            Expect(!place || std::get<0>(m_levels[place - 1]) != cell ||
                   std::get<1>(m_levels[place - 1]) != quantity);
            if (const double inDb = m_units[quantity].InDb(record); std::isnan(inDb))
            {
                m_impossible |= 1 << quantity;
            }
            else
            {
                link = link && link->cell == cell ? link : &rows.links.Add({cell, 0.0});
                link->values[quantity] = inDb;
            }
        }
        rows.links.Close(rows.cell);
    }

    std::map<std::string, Meaning, std::less<>> m_meanings;
    /// For items that name nothing: the columns that were asked for, each with its label.
    std::vector<std::pair<Meaning, Cell>> m_asked;
    std::array<Unit, QUANTITIES> m_units;
    double m_latencyUnitsPerMs;
    double m_maxLatencyMs;
    double m_maxCount;
    size_t m_maxCells;
    nb::callable m_numberOf;
    /// By GUAMI, what is added to the ids that it gives out.
    std::map<uint64_t, Vehicle> m_offsets;
    std::vector<std::pair<std::string, Meaning>> m_lastNamed;

    // Of the message that is being read
    KpmItem m_item;
    std::vector<std::tuple<Cell, int, double>> m_levels;
    int m_impossible;
};

nb::tuple
Joined(nb::list parts)
{
    struct Place
    {
        Vehicle vehicle;
        const Rows* rows;
        Index row;
    };

    std::vector<Place> order;
    Index members = 1;
    for (const nb::handle part : parts)
    {
        const Rows& rows = nb::cast<const Rows&>(part);
        for (Index row = 0; row < Index(rows.ues.size()); ++row)
        {
            order.push_back({rows.ues[row].vehicle, &rows, row});
            members = std::max(members, 1 + Index(rows.ues[row].secondaries.size()));
        }
    }
    std::ranges::stable_sort(order, {}, &Place::vehicle);

    const Index count = Index(order.size());
    const auto vehicle = Array<Vehicle>::Empty({count});
    const auto serving = Array<Cell, 2>::Full({count, members}, NO_CELL);
    const auto ids = Array<int8_t, 2>::Empty({count, 1 + MAX_UE_ID_OCTETS});
    const NewReports reports(count);
    std::vector<std::span<const Link>> links(count);
    for (Index row = 0; row < count; ++row)
    {
        const Rows& rows = *order[row].rows;
        const Rows::Ue& ue = rows.ues[order[row].row];
        vehicle[row] = ue.vehicle;
        serving(row, 0) = rows.cell;
        std::ranges::copy(ue.id, &ids(row, 0));
        std::ranges::copy(ue.secondaries, &serving(row, 0) + 1);
        reports.kind[row] = COMPLETE;
        reports.ageS[row] = 0;
        std::ranges::copy(ue.scalars, &reports.scalars(row, 0));
        links[row] = rows.links.Row(order[row].row);
    }
    return nb::make_tuple(reports.With(vehicle.Object(), serving.Object(), links), ids.Object());
}

} // namespace

void
BindKpm(nb::module_& module)
{
    nb::class_<Rows>(module, "KpmRows");
    nb::class_<Reader>(module, "KpmReader")
        .def(nb::init<nb::dict, nb::list, nb::list, nb::tuple, nb::callable>())
        .def("read", &Reader::Read);
    module.def("joined_rows", Joined);
    nb::class_<Numbering>(module, "VehicleCount")
        .def(nb::init<>())
        .def("add", [](Numbering& seen, nb::handle given) {
            const Array<const Vehicle> vehicles(given, {ANY});
            for (const Vehicle vehicle : vehicles.All())
            {
                seen.Add(vehicle);
            }
            return seen.Ids().size();
        });
}

} // namespace honor
