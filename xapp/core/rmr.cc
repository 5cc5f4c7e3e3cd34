// RMR's frames on TCP. `honor.ric.osc.rmr.frames` has their layout, and writes them.
#include "octets.h"

namespace honor
{
namespace
{

constexpr size_t PREFIX_BYTES = 50;
constexpr size_t HEADER_BYTES = 280;
// Far above the E2 termination's largest PDU, 256 KiB, and a large RIC's route table.
constexpr size_t MAX_FRAME_BYTES = 4 << 20;
constexpr uint64_t VERSION = 3;
constexpr unsigned CALL_FLAG = 0x04;

/// Never longer than it came, so that a reply can always carry it back.
nb::object
TextOf(std::string_view padded)
{
    const std::string_view text = padded.substr(0, padded.find('\0'));
    return Made(PyUnicode_DecodeUTF8(text.data(), Py_ssize_t(text.size()), "ignore"));
}

/// Returns what is wrong with the frame, if anything is.
std::string
Decode(std::string_view frame, Instance& message)
{
    Octets header(frame.substr(PREFIX_BYTES));
    const auto type = int32_t(header.Number(4)), size = int32_t(header.Number(4));
    const uint64_t version = header.Number(4);
    const std::string_view xaction = header.Take(32);
    header.Take(32);
    const std::string_view source = header.Take(64), meid = header.Take(32);
    header.Take(20);
    const unsigned flags = uint8_t(header.Take(4)[0]);
    const uint64_t headerBytes = header.Number(4), traceBytes = header.Number(4);
    const uint64_t data1Bytes = header.Number(4), data2Bytes = header.Number(4);
    const auto subscription = int32_t(header.Number(4));
    const uint64_t data1 = PREFIX_BYTES + headerBytes + traceBytes;
    const uint64_t start = data1 + data1Bytes + data2Bytes;
    if (version != VERSION)
    {
        return "RMR header version " + std::to_string(version) + " is not 3";
    }
    if (headerBytes < HEADER_BYTES || size < 0 || start + size > frame.size())
    {
        return "the lengths in an RMR header do not fit its frame";
    }
    message.Set<"mtype">(type)
        .Set<"payload">(BytesOf(frame.substr(start, size)))
        .Set<"meid">(TextOf(meid))
        .Set<"sub_id">(subscription)
        .Set<"xaction">(BytesOf(xaction.substr(0, xaction.find_last_not_of('\0') + 1)))
        .Set<"source">(TextOf(source))
        .Set<"source_ip">(TextOf(header.Take(64)))
        .Set<"call_id">(data1Bytes ? int(uint8_t(frame[data1])) : 0)
        .Set<"is_call">((flags & CALL_FLAG) != 0)
        .Set<"trace_bytes">(traceBytes);
    return {};
}

class FrameCutter
{
  public:
    nb::tuple Feed(nb::type_object kind, nb::handle origin, nb::handle data)
    {
        Py_buffer view;
        if (PyObject_GetBuffer(data.ptr(), &view, PyBUF_SIMPLE))
        {
            throw nb::python_error();
        }
        m_unread.append(static_cast<const char*>(view.buf), view.len);
        PyBuffer_Release(&view);

        nb::list messages;
        std::string fault;
        std::string_view rest = m_unread;
        while (rest.size() >= PREFIX_BYTES)
        {
            // An older librmr writes only this length, which is little-endian, and no second one.
            const size_t length = __builtin_bswap32(uint32_t(NumberOf(rest.substr(0, 4))));
            if (length < PREFIX_BYTES + HEADER_BYTES || length > MAX_FRAME_BYTES)
            {
                fault = "the bytes are no RMR frame: its length would be " +
                        std::to_string(length) + ", which is outside " +
                        std::to_string(PREFIX_BYTES + HEADER_BYTES) + " to " +
                        std::to_string(MAX_FRAME_BYTES);
                break;
            }
            Instance message(kind);
            if (rest.size() < length || !(fault = Decode(rest.substr(0, length), message)).empty())
            {
                break;
            }
            messages.append(message.Set<"origin">(origin).object);
            rest.remove_prefix(length);
        }
        m_unread.erase(0, m_unread.size() - rest.size());
        return nb::make_tuple(messages, fault.c_str());
    }

  private:
    std::string m_unread;
};

} // namespace

void
BindRmr(nb::module_& module)
{
    module.attr("MAX_FRAME_BYTES") = MAX_FRAME_BYTES;
    nb::class_<FrameCutter>(module, "FrameCutter")
        .def(nb::init<>())
        .def("feed", &FrameCutter::Feed, nb::arg(), nb::arg().none(), nb::arg());
}

} // namespace honor
