// NumPy's arrays and Python's attributes, at a cost that does not show beside a few UEs' work.
#pragma once

#include <nanobind/nanobind.h>

#define PY_ARRAY_UNIQUE_SYMBOL honor_numpy
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#ifndef HONOR_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace nb = nanobind;

namespace honor
{

using Index = npy_intp;
constexpr Index ANY = -1;

/// Takes over a new reference from the C API, or raises its error.
inline nb::object
Made(PyObject* object)
{
    if (!object)
    {
        throw nb::python_error();
    }
    return nb::steal(object);
}

template <size_t N> struct Name
{
    constexpr Name(const char (&given)[N])
    {
        std::copy_n(given, N, text);
    }

    char text[N];
};

/// Unlike `handle.attr`, it makes the name's string only once.
template <Name name>
nb::object
Get(nb::handle owner)
{
    static PyObject* const key = PyUnicode_InternFromString(name.text);
    return Made(PyObject_GetAttr(owner.ptr(), key));
}

/// No static is initialised by the import: that may let another thread run, which would then wait
/// for the static while it holds the GIL.
template <Name from, Name name>
nb::handle
Imported()
{
    static PyObject* found = nullptr;
    if (!found)
    {
        found = Get<name>(nb::module_::import_(from.text)).release().ptr();
    }
    return found;
}

template <Name name, typename T = double>
T
Number(nb::handle owner)
{
    return nb::cast<T>(Get<name>(owner));
}

/// An instance of a dataclass, without the time that its `__init__` takes.
class Instance
{
  public:
    explicit Instance(nb::type_object kind)
        : object(Made(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(kind.ptr()), 0)))
    {
    }

    template <Name name, typename T> Instance& Set(T&& value)
    {
        static PyObject* const key = PyUnicode_InternFromString(name.text);
        if (PyObject_GenericSetAttr(object.ptr(), key, nb::cast(std::forward<T>(value)).ptr()))
        {
            throw nb::python_error();
        }
        return *this;
    }

    nb::object object;
};

template <typename T>
constexpr int NUMPY_TYPE = std::is_same_v<T, double>      ? NPY_FLOAT64
                           : std::is_same_v<T, float>     ? NPY_FLOAT32
                           : std::is_same_v<T, int64_t>   ? NPY_INT64
                           : std::is_same_v<T, Index>     ? NPY_INTP
                           : std::is_same_v<T, int8_t>    ? NPY_INT8
                           : std::is_same_v<T, bool>      ? NPY_BOOL
                           : std::is_same_v<T, PyObject*> ? NPY_OBJECT
                                                          : NPY_NOTYPE;

/**
 * A C-contiguous array whose shape has been checked.
 *
 * One of `const T` is converted if need be. Any other is written to, and must fit as it is.
 */
template <typename T, size_t N = 1> class Array
{
    using Plain = std::remove_const_t<T>;

  public:
    using Shape = std::array<Index, N>;

    Array(nb::handle given, const Shape& expected)
    {
        auto* array = reinterpret_cast<PyArrayObject*>(given.ptr());
        if (PyArray_Check(given.ptr()) && PyArray_TYPE(array) == NUMPY_TYPE<Plain> &&
            (std::is_const_v<T> ? PyArray_ISCARRAY_RO(array) : PyArray_ISCARRAY(array)))
        {
            m_object = nb::borrow(given);
        }
        else if (std::is_const_v<T>)
        {
            constexpr int flags = NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST;
            m_object = Made(PyArray_FROM_OTF(given.ptr(), NUMPY_TYPE<Plain>, flags));
            array = reinterpret_cast<PyArrayObject*>(m_object.ptr());
        }
        else
        {
            throw nb::type_error("an array that is changed in place has another type or order");
        }
        bool fits = PyArray_NDIM(array) == N;
        for (size_t axis = 0; fits && axis < N; ++axis)
        {
            m_shape[axis] = PyArray_DIM(array, axis);
            fits = expected[axis] == ANY || expected[axis] == m_shape[axis];
        }
        if (!fits)
        {
            const std::string shape = nb::repr(m_object.attr("shape")).c_str();
            throw nb::value_error(("an array of shape " + shape + " does not fit").c_str());
        }
        m_data = static_cast<T*>(PyArray_DATA(array));
    }

    static Array Empty(Shape shape)
    {
        return Array(Made(PyArray_SimpleNew(N, shape.data(), NUMPY_TYPE<Plain>)), shape);
    }

    static Array Full(const Shape& shape, T value)
    {
        auto array = Empty(shape);
        std::ranges::fill(array.All(), value);
        return array;
    }

    static Array Of(std::span<const T> values)
    {
        auto array = Empty({Index(values.size())});
        std::ranges::copy(values, array.m_data);
        return array;
    }

    const nb::object& Object() const
    {
        return m_object;
    }

    const Shape& Dims() const
    {
        return m_shape;
    }

    Index Size(size_t axis = 0) const
    {
        return m_shape[axis];
    }

    std::span<T> All() const
    {
        return {m_data, size_t(m_shape[0] * Stride())};
    }

    /// All that lies under one index of the first axis.
    std::span<T> Row(Index row) const
    {
        return {m_data + row * Stride(), size_t(Stride())};
    }

    T& operator[](Index flat) const
    {
        return m_data[flat];
    }

    /// An entry, or for three axes the first of those that lie under it.
    T& operator()(Index row, Index column) const
    {
        static_assert(N > 1);
        return m_data[(row * m_shape[1] + column) * (N == 3 ? m_shape[N - 1] : 1)];
    }

  private:
    Index Stride() const
    {
        Index stride = 1;
        for (size_t axis = 1; axis < N; ++axis)
        {
            stride *= m_shape[axis];
        }
        return stride;
    }

    nb::object m_object;
    T* m_data;
    Shape m_shape;
};

/// For an index that came from Python.
inline Index
Below(Index index, Index end)
{
    if (index < 0 || index >= end)
    {
        throw nb::index_error("an index is out of range");
    }
    return index;
}

/// Indices, all of which lie below `end`.
template <size_t N = 1>
Array<const Index, N>
IndicesBelow(nb::handle given, const std::array<Index, N>& shape, Index end)
{
    Array<const Index, N> indices(given, shape);
    for (const Index index : indices.All())
    {
        Below(index, end);
    }
    return indices;
}

template <typename... Arrays>
nb::tuple
TupleOf(const Arrays&... arrays)
{
    return nb::make_tuple(arrays.Object()...);
}

} // namespace honor
