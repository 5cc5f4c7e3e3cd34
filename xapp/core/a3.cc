// Event A3 of TS 38.331, for `honor.policies.a3`.
#include "memory.h"
#include "scores.h"

namespace honor
{
namespace
{

constexpr double FILTER_PERIOD_S = 0.2; // 5.5.3.2: the coefficient assumes one sample in this time
constexpr double CLOCK_STEP_S = 1e-5;

/// The numbers that are kept of each link. They are NaN for one that has none.
enum Kept
{
    FILTERED_DB,
    LED_S,
    AGE_S,
    KEPT
};

/// 5.5.3.2's a = 1 / 2^(k/4), adapted so that the filter keeps its time constant.
double
FilterWeight(double filterK, double elapsedS)
{
    return 1 - std::pow(1 - std::pow(2, -filterK / 4), elapsedS / FILTER_PERIOD_S);
}

class Rule
{
  public:
    explicit Rule(nb::handle settings)
        : entersDb(Number<"offset_db">(settings) + Number<"hysteresis_db">(settings)),
          m_triggerS(Number<"ttt_ms">(settings) / 1000 - CLOCK_STEP_S),
          m_filterK(Number<"filter_k">(settings))
    {
    }

    /// `elapsedS` is the time between the link's last two measurements.
    void Filter(double* link, double levelDb, double elapsedS)
    {
        if (elapsedS != 0 && elapsedS != m_elapsedS)
        {
            m_elapsedS = elapsedS;
            m_weight = FilterWeight(m_filterK, elapsedS);
        }
        link[FILTERED_DB] += (elapsedS == 0 ? 0 : m_weight) * (levelDb - link[FILTERED_DB]);
        link[FILTERED_DB] = std::isnan(link[FILTERED_DB]) ? levelDb : link[FILTERED_DB];
    }

    /// Runs one UE's timers. Staying is worth 0, and a link that has fired its lead.
    void Score(std::span<double> links,
               Index serving,
               double waitedS,
               std::span<double> scores) const
    {
        const size_t numbers = links.size() / scores.size();
        const double ownDb = links[serving * numbers + FILTERED_DB];
        for (size_t column = 0; column < scores.size(); ++column)
        {
            double* link = &links[column * numbers];
            const double leadDb = Lead(link[FILTERED_DB], ownDb);
            const bool entered = leadDb > entersDb && !std::isnan(link[FILTERED_DB] + ownDb);
            link[LED_S] = entered ? AtLeast(link[LED_S] + waitedS, 0) : NOT_MEASURED;
            scores[column] = link[LED_S] >= m_triggerS ? leadDb : leadDb - LAST_RESORT;
        }
        scores[serving] = 0;
    }

    static double Lead(double levelDb, double ownDb)
    {
        return AtLeast(levelDb, SINR_FLOOR_DB) - AtLeast(ownDb, SINR_FLOOR_DB);
    }

    const double entersDb; // 5.5.4.4, inequality A3-1

  private:
    double m_triggerS;
    double m_filterK;
    // Most links were measured at the same times, and share a weight.
    double m_elapsedS = 0;
    double m_weight = 0;
};

nb::object
A3Scores(nb::handle settings,
         nb::handle givenState,
         nb::handle givenLevels,
         nb::handle givenElapsed,
         nb::handle givenWaited,
         nb::handle givenServing)
{
    Rule rule(settings);
    const Array<double, 3> state(givenState, {ANY, ANY, AGE_S});
    const Index count = state.Size(0), width = state.Size(1);
    const Array<const double, 2> levelDb(givenLevels, {count, width});
    const Array<const double> elapsedS(givenElapsed, {count}), waitedS(givenWaited, {count});
    const auto serving = IndicesBelow(givenServing, {count}, width);
    const auto scores = Array<double, 2>::Empty({count, width});
    for (Index row = 0; row < count; ++row)
    {
        for (Index column = 0; column < width; ++column)
        {
            rule.Filter(&state(row, column), levelDb(row, column), elapsedS[row]);
        }
        rule.Score(state.Row(row), serving[row], waitedS[row], scores.Row(row));
    }
    return scores.Object();
}

nb::object
A3OfSnapshot(nb::handle settings,
             LinkMemory& memory,
             nb::handle snapshot,
             double waitedS,
             bool followsEveryEvent)
{
    Rule rule(settings);
    const nb::object given = Get<"reports">(snapshot);
    const Reports reports(given);
    const auto levelDb = LevelsOf(given, reports.count, reports.width);
    const auto recalled = memory.Recall(snapshot);
    const Array<double, 3> state(recalled.state.Object(), {reports.count, reports.width, KEPT});
    const auto scores = Array<double, 2>::Empty({reports.count, reports.width});
    for (Index row = 0; row < reports.count; ++row)
    {
        for (Index column = 0; column < reports.width; ++column)
        {
            double* link = &state(row, column);
            if (recalled.servedBy[row] != reports.cells(row, 0))
            {
                link[LED_S] = NOT_MEASURED; // A handover restarts every timer.
            }
            // A partial report renews only some links, and a UE that was absent has aged unseen.
            const double renewedS = link[AGE_S] + waitedS - reports.cellAgeS(row, column);
            const double elapsedS =
                renewedS > CLOCK_STEP_S ? std::max(renewedS, recalled.elapsedS[row]) : 0;
            link[AGE_S] = reports.cellAgeS(row, column);
            rule.Filter(link, HeardDb(levelDb(row, column), column == 0), elapsedS);
        }
        rule.Score(state.Row(row), 0, waitedS, scores.Row(row));

        // The UE has filtered an event report, and has waited out its own time to trigger.
        for (Index column = 1; reports.kind[row] == EVENT && column < reports.width; ++column)
        {
            const double leadDb = Rule::Lead(levelDb(row, column), levelDb(row, 0));
            if (reports.cellAgeS(row, column) <= reports.ageS[row] &&
                leadDb > (followsEveryEvent ? 0 : rule.entersDb))
            {
                scores(row, column) = leadDb;
            }
        }
    }
    return scores.Object();
}

} // namespace

void
BindA3(nb::module_& module)
{
    module.attr("LAST_RESORT") = LAST_RESORT;
    module.attr("A3_NUMBERS") = int(KEPT);
    module.def("filter_weight", FilterWeight);
    module.def("a3_scores", A3Scores);
    module.def("a3_of_snapshot", A3OfSnapshot);
}

} // namespace honor
