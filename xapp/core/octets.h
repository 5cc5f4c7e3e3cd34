// Reading bytes that came from outside. Nothing here can read past their end.
#pragma once

#include "arrays.h"

#include <string_view>

namespace honor
{

/// The bytes are not in the usual shape, or are wrong. The general decoder decides which.
struct Unusual
{
};

inline void
Expect(bool usual)
{
    if (!usual) [[unlikely]]
    {
        throw Unusual();
    }
}

inline std::string_view
ViewOf(const nb::bytes& bytes)
{
    return {bytes.c_str(), bytes.size()};
}

inline nb::bytes
BytesOf(std::string_view octets)
{
    return nb::bytes(octets.data(), octets.size());
}

/// In network order, of up to eight octets.
inline uint64_t
NumberOf(std::string_view octets)
{
    uint64_t number = 0;
    for (const char octet : octets)
    {
        number = number << 8 | uint8_t(octet);
    }
    return number;
}

class Octets
{
  public:
    explicit Octets(std::string_view data)
        : m_rest(data)
    {
    }

    std::string_view Rest() const
    {
        return m_rest;
    }

    unsigned Peek(size_t ahead = 0) const
    {
        Expect(ahead < m_rest.size());
        return uint8_t(m_rest[ahead]);
    }

    std::string_view Take(size_t size)
    {
        Expect(size <= m_rest.size());
        const std::string_view taken(m_rest.data(), size);
        m_rest.remove_prefix(size);
        return taken;
    }

    uint64_t Number(size_t size)
    {
        return NumberOf(Take(size));
    }

    /// Takes these octets, if they come next.
    bool Skip(std::string_view octets)
    {
        const bool found = m_rest.starts_with(octets);
        m_rest.remove_prefix(found ? octets.size() : 0);
        return found;
    }

    /// A length determinant (X.691 11.9) that is not in fragments.
    size_t Length()
    {
        Expect(Peek() < 0xC0);
        return Peek() < 0x80 ? Number(1) : Number(2) & 0x3FFF;
    }

    /// The content of a length determinant.
    Octets Sized()
    {
        return Octets(Take(Length()));
    }

    /// The same, where nothing may follow it.
    std::string_view Last()
    {
        const std::string_view content = Sized().Rest();
        Expect(m_rest.empty());
        return content;
    }

  private:
    std::string_view m_rest;
};

/// What `read` returns, or `None` if it meets anything unusual.
template <typename Read>
nb::object
IfUsual(Read read)
{
    try
    {
        return read();
    }
    catch (const Unusual&)
    {
        return nb::none();
    }
}

} // namespace honor
