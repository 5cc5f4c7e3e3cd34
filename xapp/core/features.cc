// The inputs of `honor`'s Q-network: one row per UE and candidate cell.
//
// No feature depends on how many cells there are or on how they are numbered, and none costs more
// on a longer road.
#include "history.h"

#include <cstring>
#include <memory>
#include <numbers>

namespace honor
{
namespace
{

constexpr Index CANDIDATES = 6;
// There, no UE must go far to make room for another.
constexpr Index CELLULAR_CANDIDATES = 4;
// Reports give uplink SNR. In the downlink the RSUs send 7 dB stronger, so noise counts for less.
constexpr double NOISE = 0.2;
constexpr double STRAIN_SINR = 20.0; // 13 dB: about where a link starts to lose packets
constexpr float FLOOR_DB = SINR_FLOOR_DB;

/// `FEATURES` in `honor.policies.q_network.features` names these, in this order.
struct Features
{
    float sinrDb, fastDb, midDb, slowDb, quickTrendDb, fastTrendDb, trendDb, belowPeakDb;
    float belowBestDb, jitterDb, spreadDb, history, ageS, period, load;

    float rsu, fastInterferenceDb, midInterferenceDb, slowInterferenceDb, interferenceTrendDb;
    float marginDb, strain, harm, harmTrend, full, sharers;
    float occupantDb, occupantTrendDb, occupantStrain, sharedRoad;

    float serving, left, dwell, leadDb, leadTrendDb, behindDb;
    float dominanceDb, qualityDb, quickQualityTrendDb, fastQualityTrendDb;
    float ownDominanceDb, ownQualityDb, ownQuickQualityTrendDb, ownFastQualityTrendDb;
    float loadChange, event, sendsEvents, hasQuality, qualityIsRsrq;
};

constexpr Index FEATURES = sizeof(Features) / sizeof(float);

float
Floored(double levelDb)
{
    return float(AtLeast(levelDb, SINR_FLOOR_DB));
}

/// Power above the floor, so that unheard cells add up to nothing.
float
Linear(float levelDb)
{
    constexpr float floor = 0.005011872336272725f;
    static_assert(FLOOR_DB == -23);
    return AtLeast(std::exp(levelDb * float(std::numbers::ln10 / 10)) - floor, 0);
}

float
Decibels(float power)
{
    return std::log(power) * float(10 / std::numbers::ln10);
}

/// From 0 for a clean link to 1 for a hopeless one.
float
Strain(float gain, float noise)
{
    return noise / (noise + gain / float(STRAIN_SINR));
}

float
Within(double value, double limit)
{
    return float(std::clamp(value, -limit, limit));
}

/// One UE's candidates, the serving cell first. It also fills the unused places.
void
Choose(const Links& links, Index row, bool rsus, std::span<Index> candidates)
{
    std::array<double, CANDIDATES> ranks;
    ranks.fill(-INFINITE);
    std::ranges::fill(candidates, links.serving[row]);
    for (Index column = 0; column < links.width; ++column)
    {
        const double levelDb = links.levelDb(row, column);
        if (column == links.serving[row] || std::isnan(levelDb))
        {
            continue;
        }
        // Fast fading hides an RSU's rank in any one report. An RRC report is filtered already.
        const double rank = rsus ? links.State(row, column)[MID] : Floored(levelDb);
        for (size_t place = candidates.size() - 1; place > 0 && rank > ranks[place]; --place)
        {
            if (place + 1 < candidates.size())
            {
                ranks[place + 1] = ranks[place];
                candidates[place + 1] = candidates[place];
            }
            ranks[place] = rank;
            candidates[place] = column;
        }
    }
}

void
OfEveryLink(const Links& links, Index row, std::span<const Index> candidates, Features* all)
{
    const auto spreadOf = [&](size_t place) {
        return AtLeast(float(links.State(row, candidates[place])[SPREAD]), 0);
    };
    const float spread = candidates.size() > 1 ? (spreadOf(0) + spreadOf(1)) / 2 : spreadOf(0);
    const float spreadDb = std::log(spread + 0.1f) / 2;
    const double spanS = AtLeast(links.State(row, candidates[0])[SPAN], 0);
    const float history = float(-std::expm1(-spanS / CONSTANTS_S[SLOW]));
    const float period = float(std::log(std::min(links.periodS[row], SLOWEST_S)));
    float bestDb = FLOOR_DB;
    for (const Index column : candidates)
    {
        bestDb = std::max(bestDb, Floored(links.State(row, column)[MID]));
    }
    for (const Index column : candidates)
    {
        const double* link = links.State(row, column);
        Features& to = *all++ = {};
        to.sinrDb = Floored(links.levelDb(row, column));
        to.fastDb = Floored(link[FAST]);
        to.midDb = Floored(link[MID]);
        to.slowDb = Floored(link[SLOW]);
        to.quickTrendDb = to.sinrDb - Floored(link[QUICK]);
        to.fastTrendDb = to.sinrDb - to.fastDb;
        to.trendDb = to.midDb - to.slowDb;
        to.belowPeakDb = float(AtLeast(link[PEAK] - to.slowDb, 0));
        to.belowBestDb = bestDb - to.midDb;
        to.jitterDb = std::log(AtLeast(float(link[JITTER]), 0) + 0.2f);
        to.spreadDb = spreadDb;
        to.history = history;
        to.ageS = float(AtLeast(links.ageS(row, column), 0));
        to.period = period;
        to.load = std::log(float(links.others(row, column) + 1));
    }
}

/// Every cell interferes all the time, and what counts is whether the link is about to fail.
void
OfCellular(const Links& links, Index row, std::span<const Index> candidates, Features* all)
{
    float total = 0, bestDb = FLOOR_DB;
    for (const double levelDb : links.levelDb.Row(row))
    {
        total += Linear(Floored(levelDb));
    }
    for (size_t place = 0; place < candidates.size(); ++place)
    {
        bestDb = std::max(bestDb, all[place].sinrDb);
    }
    const double* ownLink = links.State(row, candidates[0]);
    const double dwellS = std::min(Seconds(links.nowS - ownLink[SERVED]), 10.0);
    const float dwell = float(std::log(dwellS + 0.3));
    const Features& own = *all;
    for (const Index column : candidates)
    {
        const double* link = links.State(row, column);
        const double qualityDb = links.qualityDb(row, column);
        Features& to = *all++;
        to.serving = column == candidates[0];
        to.left = link[LEFT] == 1;
        to.dwell = dwell;
        to.leadDb = Within(to.sinrDb - own.sinrDb, 10);
        to.leadTrendDb = Within(to.fastTrendDb - own.fastTrendDb, 10);
        to.behindDb = std::min(bestDb - to.sinrDb, 8.0f);
        const float rest = AtLeast(total - Linear(to.sinrDb), 0);
        to.dominanceDb = Within(to.sinrDb - Decibels(rest + 1), 15);
        if ((to.hasQuality = !std::isnan(qualityDb)))
        {
            to.qualityDb = Within(qualityDb, 15);
            to.quickQualityTrendDb = Within(qualityDb - link[QUICK_QUALITY], 6);
            to.fastQualityTrendDb = Within(qualityDb - link[FAST_QUALITY], 10);
        }
        to.ownDominanceDb = own.dominanceDb;
        to.ownQualityDb = own.qualityDb;
        to.ownQuickQualityTrendDb = own.quickQualityTrendDb;
        to.ownFastQualityTrendDb = own.fastQualityTrendDb;
        to.loadChange = to.load - own.load;
        to.event = links.event[row];
        to.sendsEvents = ownLink[EVENTS] == 1;
        to.qualityIsRsrq = links.qualityIsRsrq[row];
    }
}

/// An RSU has one beam, and interferes only while it serves a vehicle.
class Interference
{
  public:
    explicit Interference(const Links& links)
        : m_links(links),
          m_gains(links.count * links.width),
          m_noise(links.count)
    {
        for (const Index cell : links.cell.All())
        {
            m_cells.resize(std::max<Index>(m_cells.size(), Below(cell, MOST_CELLS) + 1));
        }
        for (Index row = 0; row < links.count; ++row)
        {
            Add(row);
        }
    }

    void Describe(Index row, std::span<const Index> candidates, Features* all) const
    {
        const Index serving = m_links.serving[row];
        const Means& own = Gain(row, serving);
        const Traits traits = TraitsOf(row);
        for (const Index column : candidates)
        {
            // A full cell can be had only if its vehicle moves. That is read as a swap, in which
            // the RSU left behind stays busy.
            const Index others = m_links.others(row, column);
            const bool moving = column != serving;
            const bool full = moving && others >= m_links.capacity[row];
            const bool leftBusy = full || (moving && m_links.others(row, serving) > 0);
            const Means& gain = Gain(row, column);
            Means noise;
            for (int mean = 0; mean < 3; ++mean)
            {
                const float rest = m_noise[row][mean] - (moving && others > 0 ? gain[mean] : 0);
                noise[mean] = std::max(rest, float(NOISE)) + (leftBusy ? own[mean] : 0);
            }
            const Rsu& rsu = m_cells[m_links.cell(row, column)];
            const double harm = std::min(rsu.harm - Caused(row, column, 1), 4.0);
            const double slowHarm = std::min(rsu.slowHarm - Caused(row, column, 2), 4.0);
            const auto occupants = [&](int trait) {
                const double ofOthers = rsu.traits[trait] - (moving ? 0 : traits[trait]);
                return float(ofOthers / double(std::max<Index>(others, 1)));
            };
            Features& to = *all++;
            to.rsu = 1;
            to.fastInterferenceDb = Decibels(noise[0]);
            to.midInterferenceDb = Decibels(noise[1]);
            to.slowInterferenceDb = Decibels(noise[2]);
            to.interferenceTrendDb = to.midInterferenceDb - to.slowInterferenceDb;
            to.marginDb = to.midDb - to.midInterferenceDb;
            to.strain = Strain(gain[1], noise[1]);
            to.harm = float(harm);
            to.harmTrend = float(harm - slowHarm);
            to.full = full;
            to.sharers = float(std::min<Index>(others - full, 4));
            to.occupantDb = occupants(0);
            to.occupantTrendDb = occupants(1);
            to.occupantStrain = occupants(2);
            to.sharedRoad = m_links.capacity[row] > 1;
        }
    }

  private:
    static constexpr Index MOST_CELLS = Index(1) << 26;
    /// By `FAST`, `MID` and `SLOW`.
    using Means = std::array<float, 3>;
    /// Of a vehicle's own link: its level, its trend and its strain.
    using Traits = std::array<float, 3>;

    struct Rsu
    {
        double harm = 0;
        double slowHarm = 0;
        std::array<double, 3> traits{};
    };

    const Means& Gain(Index row, Index column) const
    {
        return m_gains[row * m_links.width + column];
    }

    /// The strain on a vehicle if that RSU alone interfered.
    float Caused(Index row, Index column, int mean) const
    {
        const float own = Gain(row, m_links.serving[row])[mean];
        const float caused =
            Strain(own, Gain(row, column)[mean] + float(NOISE)) - Strain(own, float(NOISE));
        return column == m_links.serving[row] ? 0 : caused;
    }

    Traits TraitsOf(Index row) const
    {
        const double* own = m_links.State(row, m_links.serving[row]);
        const float strain = Strain(Gain(row, m_links.serving[row])[1], m_noise[row][1]);
        return {Floored(own[MID]), Floored(own[MID]) - Floored(own[SLOW]), strain};
    }

    void Add(Index row)
    {
        for (Index column = 0; column < m_links.width; ++column)
        {
            const bool busy = m_links.others(row, column) > 0 && column != m_links.serving[row];
            for (int mean = 0; mean < 3; ++mean)
            {
                const float gain = Linear(Floored(m_links.State(row, column)[FAST + mean]));
                m_gains[row * m_links.width + column][mean] = gain;
                m_noise[row][mean] += busy ? gain : 0;
            }
        }
        for (float& noise : m_noise[row])
        {
            noise += float(NOISE);
        }
        for (Index column = 0; column < m_links.width; ++column)
        {
            m_cells[m_links.cell(row, column)].harm += Caused(row, column, 1);
            m_cells[m_links.cell(row, column)].slowHarm += Caused(row, column, 2);
        }
        const Traits traits = TraitsOf(row);
        for (size_t trait = 0; trait < traits.size(); ++trait)
        {
            m_cells[m_links.cell(row, m_links.serving[row])].traits[trait] += traits[trait];
        }
    }

    const Links& m_links;
    std::vector<Means> m_gains;
    std::vector<Means> m_noise;
    std::vector<Rsu> m_cells;
};

nb::tuple
PairFeatures(nb::handle given, bool rsus, nb::handle givenRows)
{
    const Links links(given);
    const Index places = std::min(links.width, rsus ? CANDIDATES : CELLULAR_CANDIDATES);
    const std::vector<Index> rows = RowsOf(givenRows, links.count);
    const Index count = Index(rows.size());
    const auto candidates = Array<Index, 2>::Empty({count, places});
    const auto features = Array<float, 3>::Empty({count, places, FEATURES});
    const auto interference = rsus ? std::make_unique<Interference>(links) : nullptr;
    std::array<Features, CANDIDATES> own;
    for (Index asked = 0; asked < count; ++asked)
    {
        const Index row = rows[asked];
        Choose(links, row, rsus, candidates.Row(asked));
        OfEveryLink(links, row, candidates.Row(asked), own.data());
        if (interference)
        {
            interference->Describe(row, candidates.Row(asked), own.data());
        }
        else
        {
            OfCellular(links, row, candidates.Row(asked), own.data());
        }
        std::memcpy(&features(asked, 0), own.data(), places * sizeof(Features));
    }
    return TupleOf(candidates, features);
}

} // namespace

void
BindFeatures(nb::module_& module)
{
    module.attr("CANDIDATES") = CANDIDATES;
    module.attr("CELLULAR_CANDIDATES") = CELLULAR_CANDIDATES;
    module.attr("NOISE") = NOISE;
    module.attr("STRAIN_SINR") = STRAIN_SINR;
    module.def("pair_features", PairFeatures, nb::arg(), nb::arg(), nb::arg().none());
}

} // namespace honor
