// How values cross between Python and the C ABI. A function that returns false or nullptr has set an exception.
#pragma once

#include <Python.h>

#include <array>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include "accelplan/base.h"

namespace crossing {

struct Release {
  void operator()(PyObject *object) const { Py_DECREF(object); }
};
using Reference = std::unique_ptr<PyObject, Release>;

template <typename Item>
using Items = std::unique_ptr<Item[]>;

template <typename Item>
bool allocate(Items<Item> &items, int64_t count) {
  items.reset(new (std::nothrow) Item[count]);
  if (!items) PyErr_NoMemory();
  return items != nullptr;
}

inline bool wrong_type(const char *expected, PyObject *object) {
  PyErr_Format(PyExc_TypeError, "expected %s, not %R", expected, Py_TYPE(object));
  return false;
}

// Raises the exception that a function of accelplan._errors makes.
template <typename... Arguments>
void raise_made_by(const char *function, const char *format, Arguments... arguments) {
  const Reference module(PyImport_ImportModule("accelplan._errors"));
  const Reference exception(module ? PyObject_CallMethod(module.get(), function, format, arguments...) : nullptr);
  if (exception) PyErr_SetObject(reinterpret_cast<PyObject *>(Py_TYPE(exception.get())), exception.get());
}

template <typename Integer>
bool read_integer(PyObject *object, Integer &value) {
  const long long wide = PyLong_AsLongLong(object);
  if (wide == -1 && PyErr_Occurred() != nullptr) return false;
  value = static_cast<Integer>(wide);
  if (value != wide) PyErr_Format(PyExc_OverflowError, "%lld does not fit in 32 bits", wide);
  return value == wide;
}

inline bool read_text(PyObject *object, const char *&text) {
  if (!PyUnicode_Check(object)) return wrong_type("a str", object);
  Py_ssize_t size = 0;
  text = PyUnicode_AsUTF8AndSize(object, &size);
  if (text == nullptr) return false;
  if (std::cmp_equal(std::strlen(text), size)) return true;
  PyErr_SetString(PyExc_ValueError, "embedded null character");
  return false;
}

// Holds the capsule for the whole call, so that a close() in another thread frees the handle only afterwards.
struct HandleInput {
  Reference capsule;
  void *pointer = nullptr;

  bool read(PyObject *object, const char *type) {
    if (object == Py_None) return true;
    static PyObject *const attribute = PyUnicode_InternFromString("_handle");
    capsule.reset(PyCapsule_CheckExact(object) ? Py_NewRef(object) : PyObject_GetAttr(object, attribute));
    pointer = capsule ? PyCapsule_GetPointer(capsule.get(), type) : nullptr;
    if (pointer != nullptr) return true;
    PyErr_Clear();
    raise_made_by("unusable", "Os", object, type);
    return false;
  }
};

struct BytesInput {
  Reference bytes;
  char *data = nullptr;
  Py_ssize_t size = 0;

  bool read(PyObject *object) {
    return hold(PyUnicode_Check(object) ? PyUnicode_AsUTF8String(object) : PyBytes_FromObject(object));
  }
  bool read_path(PyObject *object) {
    PyObject *encoded = nullptr;
    return PyUnicode_FSConverter(object, &encoded) != 0 && hold(encoded);
  }
  bool hold(PyObject *made) {
    bytes.reset(made);
    return bytes && PyBytes_AsStringAndSize(made, &data, &size) == 0;
  }
};

template <typename Item>
struct ArrayInput {
  Reference tuple;  // Keeps the texts alive, whatever happens to the caller's list.
  Items<Item> items;
  Py_ssize_t count = 0;

  bool read(PyObject *object) {
    // An iterator has no length, and would be empty when a call is repeated with a larger capacity.
    if (PyUnicode_Check(object) || PyBytes_Check(object) || PyObject_Length(object) < 0) {
      PyErr_Clear();
      return wrong_type("a list", object);
    }
    tuple.reset(PySequence_Tuple(object));
    if (!tuple || !allocate(items, count = PyTuple_Size(tuple.get()))) return false;
    for (Py_ssize_t i = 0; i < count; ++i) {
      PyObject *item = PyTuple_GetItem(tuple.get(), i);
      if constexpr (std::is_integral_v<Item>) {
        if (!read_integer(item, items[i])) return false;
      } else {
        if (!read_text(item, items[i])) return false;
      }
    }
    return true;
  }
};

inline PyObject *text_object(const char *text) {
  if (text == nullptr) Py_RETURN_NONE;
  return PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "replace");
}

inline PyObject *owned_text_object(char *text) {
  PyObject *object = text_object(text);
  accelplan_string_free(text);
  return object;
}

template <typename Handle, void (*Free)(Handle *)>
PyObject *handle_object(Handle *handle, const char *type) {
  PyObject *capsule = PyCapsule_New(handle, type, [](PyObject *self) {
    Free(static_cast<Handle *>(PyCapsule_GetPointer(self, PyCapsule_GetName(self))));
  });
  if (capsule == nullptr) Free(handle);
  return capsule;
}

// What a call that can fail gives: an exception, None, its one output, or a tuple of several.
class Outcome {
 public:
  accelplan_error *error = nullptr;

  void raise() const {
    raise_made_by("failure", "iNNNL", accelplan_error_status(error), text_object(accelplan_error_reason(error)),
                  text_object(accelplan_error_message(error)), text_object(accelplan_error_file(error)),
                  static_cast<long long>(accelplan_error_line(error)));
    accelplan_error_free(error);
  }

  void add(PyObject *output) { outputs_.at(count_++).reset(output); }

  void add_list(const int64_t *items, int64_t capacity, int64_t count) {
    if (count > capacity) {
      needed_ = count;
      return;
    }
    PyObject *list = PyList_New(count);
    for (int64_t i = 0; list != nullptr && i < count; ++i) PyList_SetItem(list, i, PyLong_FromLongLong(items[i]));
    add(list);
  }

  PyObject *result() {
    if (PyErr_Occurred() != nullptr) return nullptr;
    if (needed_ > 0) return PyLong_FromLongLong(needed_);
    if (count_ == 0) Py_RETURN_NONE;
    if (count_ == 1) return outputs_[0].release();
    PyObject *tuple = PyTuple_New(count_);
    for (int i = 0; tuple != nullptr && i < count_; ++i) PyTuple_SetItem(tuple, i, outputs_[i].release());
    return tuple;
  }

 private:
  std::array<Reference, 12> outputs_;
  int count_ = 0;
  int64_t needed_ = 0;
};

}  // namespace crossing
