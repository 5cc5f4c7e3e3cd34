#include "kpm_items.h"

#include <bit>

using namespace std::string_view_literals;

namespace honor
{
namespace
{

constexpr unsigned HAS_NAMES = 0x40, HAS_PERIOD = 0x20;
constexpr size_t MAX_NAME = 150;
constexpr auto NO_LABEL = "\x01\x20\0\0"sv;
// KPM 4's fourth addition, as an NR CGI
constexpr auto CELL_LABEL = "\x01\x40\0\0\x10\x40\x09\0"sv;

void
ReadUeId(Octets& octets, KpmItem& item)
{
    const std::string_view start = octets.Rest();
    const uint64_t first = octets.Number(1), second = octets.Number(1);
    Expect(!(first & 0xFC) && !(second & 0x60) && (second >> 2 & 7) < 5);
    item.amfUeNgapId = octets.Number((second >> 2 & 7) + 1);
    Expect(!octets.Peek());
    item.guami = octets.Number(7);
    if (first & 2) // An F1AP id
    {
        Expect(!(octets.Peek() & 0xE0));
        octets.Take(2 + (octets.Peek() >> 3));
    }
    if (first & 1) // An E1AP id
    {
        Expect(octets.Skip("\0\0"sv) && !(octets.Peek() & 0x9F));
        octets.Take(2 + (octets.Peek() >> 5));
    }
    octets.Take(second & 0x80 ? 8 : 0); // The RAN UE id
    item.ueId = start.substr(0, start.size() - octets.Rest().size());
}

/// X.690 8.5.7 in base 2 with a one-octet exponent.
double
RealOf(std::string_view content)
{
    if (content.empty())
    {
        return 0;
    }
    Expect((content[0] & 0xBF) == 0x80 && content.size() >= 3 && content.size() <= 10);
    // IEEE 754's 2 to that power, for which `std::ldexp` takes several times as long
    const double scale = std::bit_cast<double>(uint64_t(1023 + int8_t(content[1])) << 52);
    const double value = double(NumberOf(content.substr(2))) * scale;
    return content[0] & 0x40 ? -value : value;
}

/// The next bits, after the `used` ones of the next octet.
unsigned
PeekBits(const Octets& octets, unsigned used, unsigned count)
{
    const unsigned word = octets.Peek() << 8 | (used + count > 8 ? octets.Peek(1) : 0);
    return word >> (16 - used - count) & ((1 << count) - 1);
}

/// Returns the bits that it has used of the next octet.
unsigned
ReadRecords(Octets& octets, std::vector<double>& records)
{
    unsigned used = 0;
    records.resize(octets.Length());
    Expect(!records.empty());
    for (double& record : records)
    {
        // Three bits choose the alternative; an integer's size takes two more.
        switch (PeekBits(octets, used, 3))
        {
        case 0: {
            const size_t size = PeekBits(octets, used, 5) + 1;
            octets.Take((used + 5 + 7) / 8);
            record = double(octets.Number(size));
            used = 0;
            break;
        }
        case 1:
            octets.Take((used + 3 + 7) / 8);
            record = RealOf(octets.Take(octets.Number(1)));
            used = 0;
            break;
        case 2:
            octets.Take((used + 3) / 8);
            record = NOT_MEASURED;
            used = (used + 3) % 8;
            break;
        default:
            throw Unusual();
        }
    }
    return used;
}

void
ReadColumns(Octets& octets, size_t records, std::vector<KpmColumn>& columns)
{
    Expect(octets.Number(2) + 1 == records);
    columns.resize(records);
    for (KpmColumn& column : columns)
    {
        const size_t size = (octets.Number(2) >> 4) + 1;
        Expect(size <= MAX_NAME);
        column.name = octets.Take(size);
        const bool labelled = octets.Skip(CELL_LABEL);
        Expect(labelled || octets.Skip(NO_LABEL));
        column.cell = labelled ? Cell(octets.Number(8) >> 4) : NO_CELL;
    }
}

} // namespace

void
KpmItem::Read(Octets& octets)
{
    ReadUeId(octets, *this);
    const uint64_t flags = octets.Number(1);
    Expect(flags && !(flags & ~(HAS_NAMES | HAS_PERIOD)) && octets.Skip("\0\0\0"sv));
    unsigned used = ReadRecords(octets, records);
    columns.clear();
    if (flags & HAS_NAMES)
    {
        octets.Take(std::exchange(used, 0) > 0);
        ReadColumns(octets, records.size(), columns);
    }
    if (flags & HAS_PERIOD)
    {
        const size_t size = PeekBits(octets, used, 2) + 1;
        octets.Take((used + 2 + 7) / 8 + size);
    }
}

Octets
KpmBody(std::string_view message, std::string& joined)
{
    Octets octets(message);
    Expect(octets.Skip("\x40\0"sv));
    while (octets.Peek() > 0xC0 && octets.Peek() <= 0xC4) // X.691 11.9.3.8
    {
        joined += octets.Take((octets.Number(1) & 7) << 14);
    }
    const std::string_view last = octets.Last();
    return Octets(joined.empty() ? last : std::string_view(joined += last));
}

} // namespace honor
