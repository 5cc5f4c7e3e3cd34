#include "history.h"

#include "numbering.h"
#include "scores.h"

#include <bit>
#include <numeric>

namespace honor
{

Heard::Heard(nb::handle heard)
    : levelDb(LevelsOf(heard)),
      count(levelDb.Size(0)),
      width(levelDb.Size(1)),
      qualityDb(Get<"quality_db">(heard), {count, width}),
      ageS(Get<"age_s">(heard), {count, width}),
      serving(IndicesBelow(Get<"serving">(heard), {count}, width)),
      event(Get<"event">(heard), {count})
{
}

std::vector<Index>
RowsOf(nb::handle given, Index count)
{
    if (given.is_none())
    {
        std::vector<Index> all(count);
        std::iota(all.begin(), all.end(), 0);
        return all;
    }
    const auto rows = IndicesBelow(given, {ANY}, count);
    return {rows.All().begin(), rows.All().end()};
}

Links::Links(nb::handle links)
    : Heard(Get<"heard">(links)),
      state(Get<"state">(links), {count, width, NUMBERS}),
      nowS(Number<"now_s">(links)),
      cell(Get<"cell">(links), {count, width}),
      others(Get<"others">(links), {count, width}),
      capacity(Get<"capacity">(links), {count}),
      periodS(Get<"period_s">(links), {count}),
      qualityIsRsrq(Get<"quality_is_rsrq">(links), {count})
{
}

namespace
{

constexpr float FIRST_S = 0.1f;
// A UE whose cell leads all others by this much is far inside it.
constexpr double CLEAR_LEAD_DB = 9.0;
// TS 38.215 5.1.3: RSRQ's denominator spans a block's 12 subcarriers.
constexpr double RSRQ_TO_SINR_DB = 10.8;
constexpr std::array<int, PEAK> CONSTANT_OF_MEAN{0, 1, 2, 3, 0, 1, 2, 4};

/// A new measurement's share of each mean. Many links have the same, so they are looked up.
class Shares
{
  public:
    using Values = std::array<float, CONSTANTS_S.size()>;

    explicit Shares(size_t links)
        : m_known(std::bit_ceil(std::clamp<size_t>(links / 4, 1, 1024)))
    {
    }

    const Values& Of(float elapsedS, float spanS)
    {
        const uint32_t bits = std::bit_cast<uint32_t>(spanS) ^ std::bit_cast<uint32_t>(elapsedS);
        Entry& entry = m_known[(bits * 0x9E3779B1 >> 16) & (m_known.size() - 1)];
        if (entry.elapsedS != elapsedS || entry.spanS != spanS)
        {
            entry = {elapsedS, spanS, {}};
            for (size_t each = 0; each < CONSTANTS_S.size(); ++each)
            {
                // Dividing by the weight of the whole span leaves a young mean without bias.
                const float rate = -1 / CONSTANTS_S[each];
                entry.shares[each] =
                    std::expm1(elapsedS * rate) / std::expm1((spanS + 1e-9f) * rate);
            }
        }
        return entry.shares;
    }

  private:
    struct Entry
    {
        float elapsedS = -1;
        float spanS = -1;
        Values shares;
    };

    std::vector<Entry> m_known;
};

/// Advances the means, and returns the time that the measurement covers, or 0 if it is no news.
float
Measure(double* link, float levelDb, float qualityDb, double timeS, Shares& shares)
{
    const bool isNew = std::isnan(link[MEASURED]);
    float elapsedS = isNew ? FIRST_S : float(Seconds(timeS - link[MEASURED]));
    const bool renewed = !std::isnan(levelDb) && elapsedS > 0;
    elapsedS = renewed ? elapsedS : 0;
    const float spanS = AtLeast(float(link[SPAN]), 0) + elapsedS;
    const Shares::Values share = renewed ? shares.Of(elapsedS, spanS) : Shares::Values{};
    const float jitterDb = std::abs(levelDb - (isNew ? levelDb : float(link[QUICK])));
    const std::array<float, PEAK> values{
        levelDb, levelDb, levelDb, levelDb, qualityDb, qualityDb, jitterDb, jitterDb * jitterDb};
    for (int each = 0; each < PEAK; ++each)
    {
        const float mean = std::isnan(link[each]) ? values[each] : float(link[each]);
        const float value = std::isnan(values[each]) ? mean : values[each];
        link[each] = mean + share[CONSTANT_OF_MEAN[each]] * (value - mean);
    }
    const bool keepsPeak = spanS >= float(SETTLED_S) && !std::isnan(link[PEAK]);
    link[PEAK] = keepsPeak ? AtLeast(link[SLOW], link[PEAK]) : link[SLOW];
    link[SPAN] = spanS;
    link[MEASURED] = renewed ? timeS : link[MEASURED];
    return elapsedS;
}

void
Advance(nb::handle givenState, nb::handle givenHeard, double nowS, nb::handle givenRows)
{
    const Heard heard(givenHeard);
    const Array<double, 3> state(givenState, {heard.count, heard.width, NUMBERS});
    const std::vector<Index> rows = RowsOf(givenRows, heard.count);
    Shares shares(rows.size() * heard.width);
    for (const Index row : rows)
    {
        const bool stayed = !std::isnan((&state(row, heard.serving[row]))[SERVED]);
        bool sendsEvents = heard.event[row];
        for (Index column = 0; column < heard.width; ++column)
        {
            sendsEvents |= (&state(row, column))[EVENTS] == 1;
        }
        for (Index column = 0; column < heard.width; ++column)
        {
            double* link = &state(row, column);
            const float levelDb = float(heard.levelDb(row, column));
            const bool serves = column == heard.serving[row], served = !std::isnan(link[SERVED]);
            if (std::isnan(levelDb) && !serves)
            {
                std::fill_n(link, NUMBERS, NOT_MEASURED);
                continue;
            }
            const float qualityDb = float(heard.qualityDb(row, column));
            const double timeS = nowS - heard.ageS(row, column);
            const float elapsedS = Measure(link, levelDb, qualityDb, timeS, shares);
            link[SERVED] = !serves ? NOT_MEASURED : served ? std::min(link[SERVED], nowS) : nowS;
            link[LEFT] = stayed ? link[LEFT] == 1 : served;
            link[LOSSY] = serves && link[SLOW] < LOSSY_DB ? AtLeast(link[LOSSY], 0) + elapsedS : 0;
            link[EVENTS] = sendsEvents;
        }
    }
}

nb::object
InQuestion(nb::handle givenHeard, nb::handle givenRows)
{
    const Heard heard(givenHeard);
    std::vector<Index> rows = RowsOf(givenRows, heard.count);
    std::erase_if(rows, [&](Index row) {
        const double leastDb = heard.levelDb(row, heard.serving[row]) - CLEAR_LEAD_DB;
        return std::ranges::count_if(heard.levelDb.Row(row),
                                     [=](double db) { return db > leastDb; }) < 2;
    });
    return Array<Index>::Of(rows).Object();
}

/// Whether most of the UEs whose own cell is measured report an SNR.
bool
BySnr(nb::handle reports)
{
    const auto levelDb = LevelsOf(reports);
    const Array<const Index> quantity(Get<"level_quantity">(reports), {levelDb.Size()});
    Index lead = 0;
    for (Index row = 0; row < levelDb.Size(); ++row)
    {
        lead += std::isnan(levelDb(row, 0)) ? 0 : quantity[row] == SNR ? 1 : -1;
    }
    return lead > 0;
}

nb::tuple
HeardOf(nb::handle given)
{
    const Reports reports(given);
    const auto reportedDb = LevelsOf(given, reports.count, reports.width);
    const auto levelDb = Array<double, 2>::Empty(reportedDb.Dims());
    const auto qualityDb = Array<double, 2>::Empty(reportedDb.Dims());
    const auto event = Array<bool>::Empty({reports.count});
    const auto byRsrq = Array<bool>::Empty({reports.count});
    for (Index row = 0; row < reports.count; ++row)
    {
        const double* own = &reports.values(row, 0);
        event[row] = reports.kind[row] == EVENT;
        byRsrq[row] = std::isnan(own[SINR]) && !std::isnan(own[RSRQ]);
        for (Index column = 0; column < reports.width; ++column)
        {
            const double* values = &reports.values(row, column);
            const double givenDb = byRsrq[row] ? values[RSRQ] + RSRQ_TO_SINR_DB : values[SINR];
            levelDb(row, column) = HeardDb(reportedDb(row, column), column == 0);
            qualityDb(row, column) = std::max(givenDb, SINR_FLOOR_DB); // NaN stays.
        }
    }
    const auto serving = Array<Index>::Full({reports.count}, 0);
    return nb::make_tuple(TupleOf(levelDb, qualityDb, reports.cellAgeS, serving, event),
                          byRsrq.Object());
}

nb::tuple
Sharing(nb::handle givenCells, nb::handle unseen)
{
    const Array<const Cell, 2> cells(givenCells, {ANY, ANY});
    Below(0, cells.Size(1));
    const auto numbers = Array<Index, 2>::Empty(cells.Dims());
    const auto others = Array<Index, 2>::Empty(cells.Dims());
    Numbering numbering;
    std::ranges::transform(
        cells.All(), numbers.All().begin(), [&](Cell cell) { return numbering.Add(cell); });
    std::vector<Index> load(numbering.Ids().size());
    for (Index row = 0; row < cells.Size(); ++row)
    {
        ++load[numbers(row, 0)];
    }
    for (const nb::handle item : Get<"items">(unseen)())
    {
        if (const Index number = numbering.Find(nb::cast<Cell>(item[0])); number >= 0)
        {
            load[number] += nb::cast<Index>(item[1]);
        }
    }
    for (Index row = 0; row < cells.Size(); ++row)
    {
        for (Index column = 0; column < cells.Size(1); ++column)
        {
            others(row, column) = load[numbers(row, column)] - (column == 0);
        }
    }
    return TupleOf(numbers, others);
}

} // namespace

void
BindHistory(nb::module_& module)
{
    module.attr("MID") = int(MID);
    module.attr("NUMBERS") = int(NUMBERS);
    module.attr("LOSSY_DB") = LOSSY_DB;
    module.attr("RSRQ_TO_SINR_DB") = RSRQ_TO_SINR_DB;
    module.def("advance", Advance, nb::arg(), nb::arg(), nb::arg(), nb::arg("rows") = nb::none());
    module.def("in_question", InQuestion, nb::arg(), nb::arg("rows") = nb::none());
    module.def("by_snr", BySnr);
    module.def("heard_of", HeardOf);
    module.def("sharing", Sharing);
}

} // namespace honor
