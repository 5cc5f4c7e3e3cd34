// A RIC indication whose IEs stand in the standard's order, and the RC message copy inside one.
#include "octets.h"

#include <optional>

using namespace std::string_view_literals;

namespace honor
{
namespace
{

/// A protocol IE container of E2AP.
class Ies
{
  public:
    explicit Ies(Octets octets)
        : m_octets(octets)
    {
        Expect(m_octets.Skip("\0\0"sv));
        m_left = int(m_octets.Number(1));
    }

    /// The value of the next, if it has this id. Its criticality may be any.
    std::optional<Octets> Optional(char id)
    {
        const char lead[] = {0, id};
        if (!m_octets.Skip({lead, 2}))
        {
            return {};
        }
        Expect(m_octets.Number(1) <= 0x80);
        --m_left;
        return m_octets.Sized();
    }

    Octets Required(char id)
    {
        const auto value = Optional(id);
        Expect(value.has_value());
        return *value;
    }

    void End() const
    {
        Expect(m_octets.Rest().empty() && !m_left);
    }

  private:
    Octets m_octets;
    int m_left;
};

/// A value of just this size, which is at most `most`.
uint64_t
Whole(Octets value, size_t size, uint64_t most)
{
    const uint64_t number = value.Number(size);
    Expect(value.Rest().empty() && number <= most);
    return number;
}

nb::object
Indication(nb::type_object kind, nb::type_object requestKind, const nb::bytes& data)
{
    return IfUsual([&] {
        Octets pdu(ViewOf(data));
        Expect(pdu.Skip("\0\x05\x40"sv)); // An initiating message, procedure 5, criticality ignore
        Ies ies{Octets(pdu.Last())};
        const uint64_t ids = Whole(ies.Required(29), 5, 0xFFFFFFFF);
        Instance indication(kind), request(requestKind);
        request.Set<"requestor">(ids >> 16).Set<"instance">(ids & 0xFFFF);
        indication.Set<"request">(request.object);
        indication.Set<"function">(Whole(ies.Required(5), 2, 4095));
        indication.Set<"action">(Whole(ies.Required(15), 1, 255));
        const auto number = ies.Optional(27);
        indication.Set<"sequence_number">(number ? nb::cast(Whole(*number, 2, 0xFFFF))
                                                 : nb::none());
        static PyObject* const report = PyUnicode_InternFromString("report");
        Whole(ies.Required(28), 1, 0);
        indication.Set<"type">(nb::handle(report));
        indication.Set<"header">(BytesOf(ies.Required(25).Last()));
        indication.Set<"message">(BytesOf(ies.Required(26).Last()));
        auto call = ies.Optional(20);
        indication.Set<"call_process">(call ? nb::object(BytesOf(call->Last())) : nb::none());
        ies.End();
        return indication.object;
    });
}

nb::object
CopyValues(const nb::bytes& data)
{
    return IfUsual([&] {
        Octets message(ViewOf(data));
        Expect(message.Skip("\0\0"sv));
        nb::dict values;
        for (uint64_t left = message.Number(1) + 1; left; --left)
        {
            const uint64_t idSize = message.Number(1); // One octet, or two
            Expect(idSize == 0 || idSize == 0x10);
            const nb::int_ id(message.Number(idSize ? 2 : 1) + 1);
            // An element with key flag false, of one of two types
            const bool isInteger = message.Skip("\x28\x80"sv);
            Expect(isInteger || message.Skip("\x2a\0"sv));
            const size_t size = message.Number(1);
            Expect(size > 0 && size <= (isInteger ? 8 : 127));
            const std::string_view content = message.Take(size);
            if (isInteger)
            {
                const size_t unused = 64 - 8 * size;
                values[id] = int64_t(NumberOf(content) << unused) >> unused;
            }
            else
            {
                values[id] = BytesOf(content);
            }
        }
        Expect(message.Rest().empty());
        return nb::object(values);
    });
}

} // namespace

void
BindE2ap(nb::module_& module)
{
    module.def("indication", Indication);
    module.def("copy_values", CopyValues);
}

} // namespace honor
