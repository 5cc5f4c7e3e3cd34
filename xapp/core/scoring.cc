// From the network's costs to each link's score, and when those are not to be trusted.
#include "history.h"
#include "scores.h"

#include <numeric>

namespace honor
{
namespace
{

/// `HEADS` in `honor.policies.q_network.scoring`.
enum Head
{
    HANDOVERS,
    LOST_SLOTS,
    LATENCY,
    FAILURES,
    LOST_THROUGHPUT,
    HEADS
};

/// `DOUBTS` there. Of several, the last counts.
enum Doubt : int8_t
{
    TRUSTED,
    CROWD,
    UNFAMILIAR_INPUT,
    FAILING_LINK,
    REPORT_PERIOD
};

// In handovers, on top of the one that it is. Only between RSUs: elsewhere it may save the link.
constexpr double PING_PONG_PRICE = 1.0;
// The same on a cellular road, for any handover. To wait for the next report mostly costs next to
// nothing there, so that the least error of the network would start one early.
constexpr double HASTE_PRICE = 0.2;
// A lone link carries 5 Mb/s down to about 0 dB of reported SINR.
constexpr double FAILING_DB = -3.0;
// A moving vehicle's lossy link soon mends or ends. One in a queue may do neither.
constexpr double PATIENCE_S = 5.0;
constexpr double RESCUE_LEAD_DB = 10.0;
constexpr double FAMILIAR_MARGIN_DB = 6.0;
// On the report periods and the UEs on a cell that training saw.
constexpr int FAMILIAR_FACTOR = 2;
constexpr Index FEW_UES = 4;

/// Each UE stays, unless its cell must be emptied.
Array<double, 2>
Resting(const Heard& heard)
{
    const auto scores = Array<double, 2>::Empty(heard.levelDb.Dims());
    std::ranges::transform(heard.levelDb.All(), scores.All().begin(), [](double levelDb) {
        return AtLeast(levelDb, SINR_FLOOR_DB) - LAST_RESORT;
    });
    for (Index row = 0; row < heard.count; ++row)
    {
        scores(row, heard.serving[row]) = 0;
    }
    return scores;
}

/// One radio of a model's card.
class Pricing
{
  public:
    Pricing(nb::handle radio, double care)
        : m_rsus(Get<"name">(radio).equal(nb::str("rsu"))),
          m_care(care),
          m_levelDb(RangeOf(Get<"level_db">(radio))),
          m_periodS(RangeOf(Get<"period_s">(radio))),
          m_mostUes(Number<"most_ues">(radio))
    {
        for (const nb::handle prices : Get<"prices">(radio))
        {
            Point point{Number<"load">(prices),
                        Number<"loss">(prices),
                        Number<"latency">(prices),
                        Number<"failure">(prices),
                        Number<"throughput">(prices)};
            std::ranges::for_each(point, [](double& value) { value = std::log(value); });
            m_points[Number<"shared", bool>(prices)].push_back(point);
        }
        for (const bool shared : {false, true})
        {
            m_points[shared] = m_points[shared].empty() ? m_points[!shared] : m_points[shared];
        }
        Below(0, Index(m_points[0].size()));
    }

    bool Rsus() const
    {
        return m_rsus;
    }

    nb::object PricesAt(nb::handle givenLoad, nb::handle givenShared) const
    {
        const Array<const double> load(givenLoad, {ANY});
        const Array<const bool> shared(givenShared, {load.Size()});
        const auto prices = Array<float, 2>::Empty({load.Size(), HEADS});
        for (Index row = 0; row < load.Size(); ++row)
        {
            for (int head = 0; head < HEADS; ++head)
            {
                prices(row, head) = Price(head, std::log(load[row]), shared[row]);
            }
        }
        return prices.Object();
    }

    /// Q_v(S, A_v) of Eq. 4: minus the priced costs to come, and minus the price of a move now.
    nb::tuple Score(nb::handle givenLinks,
                    nb::handle givenRows,
                    nb::handle givenCandidates,
                    nb::handle givenCosts) const
    {
        const Links links(givenLinks);
        const std::vector<Index> rows = RowsOf(givenRows, links.count);
        const Index count = Index(rows.size());
        const auto candidates = IndicesBelow<2>(givenCandidates, {count, ANY}, links.width);
        const Index places = candidates.Size(1);
        Below(0, places);
        const Array<const float, 3> costs(givenCosts, {count, places, HEADS});
        const auto prices = Array<float, 2>::Full({count, HEADS}, 0);
        const auto stayingQ = Array<float, 2>::Empty({count, places});
        const auto doubts = Array<int8_t>::Full({links.count}, TRUSTED);
        const auto scores = Resting(links);
        for (Index asked = 0; asked < count; ++asked)
        {
            const Index row = rows[asked];
            const double logLoad = std::log(Load(links, row));
            const int first = m_rsus ? LOST_SLOTS : FAILURES; // The other radio's heads are free.
            for (const int head : {int(HANDOVERS), first, first + 1})
            {
                prices(asked, head) = Price(head, logLoad, links.capacity[row] > 1);
            }
            float best = -INFINITE;
            bool finite = true;
            for (Index place = 0; place < places; ++place)
            {
                const float* heads = &costs(asked, place);
                const float cost =
                    std::inner_product(heads, heads + HEADS, &prices(asked, 0), 0.0f);
                best = std::max(best, stayingQ(asked, place) = -cost);
                finite &= std::isfinite(cost);
            }
            for (Index place = 0; place < places; ++place)
            {
                const Index column = candidates(asked, place);
                const bool back = links.State(row, column)[LEFT] == 1;
                const double move = 1 + (m_rsus ? PING_PONG_PRICE * back : HASTE_PRICE);
                float& q = stayingQ(asked, place);
                q = finite ? q - best : 0;
                scores(row, column) = std::max(q, float(-LAST_RESORT / 4)) -
                                      (column == links.serving[row] ? 0 : move);
            }
            doubts[row] = DoubtOf(links, row, candidates.Row(asked), finite);
        }
        return TupleOf(scores, prices, stayingQ, doubts);
    }

    /// The mean number of UEs on the cells that a UE hears.
    static double Load(const Links& links, Index row)
    {
        Index ues = 1, cells = 0;
        for (Index column = 0; column < links.width; ++column)
        {
            const bool heard = !std::isnan(links.levelDb(row, column));
            ues += heard * links.others(row, column);
            cells += heard;
        }
        return double(ues) / double(std::max<Index>(cells, 1));
    }

  private:
    /// The logarithms of a load, and of the prices that follow the handover's.
    using Point = std::array<double, HEADS>;
    using Range = std::array<double, 2>;

    static Range RangeOf(nb::handle pair)
    {
        return {nb::cast<double>(pair[0]), nb::cast<double>(pair[1])};
    }

    /// Between the loads that were trained, the logarithms are interpolated.
    float Price(int head, double logLoad, bool shared) const
    {
        if (head == HANDOVERS)
        {
            return 1;
        }
        const auto& points = m_points[shared];
        size_t next = 0;
        while (next < points.size() && points[next][0] <= logLoad)
        {
            ++next;
        }
        const Point& low = points[next ? next - 1 : 0];
        const Point& high = points[std::min(next, points.size() - 1)];
        const double share = &low == &high ? 0 : (logLoad - low[0]) / (high[0] - low[0]);
        return float(m_care * std::exp((1 - share) * low[head] + share * high[head]));
    }

    Doubt DoubtOf(const Links& links,
                  Index row,
                  std::span<const Index> candidates,
                  bool finite) const
    {
        double bestDb = -INFINITE, freeDb = -INFINITE;
        Index mostOthers = 0;
        for (const Index column : candidates)
        {
            const double levelDb = AtLeast(links.State(row, column)[MID], SINR_FLOOR_DB);
            const Index others = links.others(row, column);
            bestDb = std::max(bestDb, levelDb);
            freeDb = others < links.capacity[row] ? std::max(freeDb, levelDb) : freeDb;
            mostOthers = std::max(mostOthers, others);
        }
        const double* own = links.State(row, candidates[0]);
        const double ownDb = AtLeast(own[MID], SINR_FLOOR_DB);
        // Training holds periods as float32, in which 0.2 s is a little more than twice 0.1 s.
        const double periodS = Seconds(links.periodS[row]);
        const bool settled = own[SPAN] > SETTLED_S;
        const bool failing = ownDb < FAILING_DB || own[LOSSY] > PATIENCE_S;
        const bool strange = bestDb < m_levelDb[0] - FAMILIAR_MARGIN_DB ||
                             bestDb > m_levelDb[1] + FAMILIAR_MARGIN_DB;
        if (periodS * FAMILIAR_FACTOR < m_periodS[0] ||
            std::min(periodS, SLOWEST_S) > FAMILIAR_FACTOR * m_periodS[1])
        {
            return REPORT_PERIOD;
        }
        if (settled && failing && freeDb > ownDb + RESCUE_LEAD_DB)
        {
            return FAILING_LINK;
        }
        if ((settled && strange) || !finite)
        {
            return UNFAMILIAR_INPUT;
        }
        return mostOthers >= FAMILIAR_FACTOR * m_mostUes && mostOthers >= FEW_UES ? CROWD : TRUSTED;
    }

    bool m_rsus;
    double m_care;
    Range m_levelDb;
    Range m_periodS;
    double m_mostUes;
    /// By whether a cell may serve more than one UE.
    std::array<std::vector<Point>, 2> m_points;
};

nb::object
LoadOf(nb::handle given)
{
    const Links links(given);
    const auto load = Array<double>::Empty({links.count});
    for (Index row = 0; row < links.count; ++row)
    {
        load[row] = Pricing::Load(links, row);
    }
    return load.Object();
}

} // namespace

void
BindScoring(nb::module_& module)
{
    module.attr("PING_PONG_PRICE") = PING_PONG_PRICE;
    module.attr("FAILING_DB") = FAILING_DB;
    module.attr("PATIENCE_S") = PATIENCE_S;
    module.attr("RESCUE_LEAD_DB") = RESCUE_LEAD_DB;
    module.attr("FAMILIAR_MARGIN_DB") = FAMILIAR_MARGIN_DB;
    module.attr("FAMILIAR_FACTOR") = FAMILIAR_FACTOR;
    module.def("load_of", LoadOf);
    nb::class_<Pricing>(module, "Pricing")
        .def(nb::init<nb::handle, double>())
        .def_prop_ro("rsus", &Pricing::Rsus)
        .def("prices_at", &Pricing::PricesAt)
        .def("score", &Pricing::Score, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
}

} // namespace honor
