// Python: inputs are ordinary objects, outputs are the result, and a failure raises.
%{
#include "crossing.hpp"
using namespace crossing;
%}

// A capsule frees its handle, and the typemaps read the errors.
%rename("$ignore", regextarget=1) "^accelplan_(error_.*|.*_free)$";

%nothread;
#define ACCELPLAN_MAY_BE_LONG(function) %thread function;

%typemap(in) int32_t, int64_t "if (!read_integer($input, $1)) SWIG_fail;"
%typemap(in) double "if (($1 = PyFloat_AsDouble($input)) == -1 && PyErr_Occurred()) SWIG_fail;"
%typemap(in) accelplan_bool "if (($1 = PyObject_IsTrue($input)) < 0) SWIG_fail;"
%typemap(in) void *HANDLE (HandleInput held) %{
  if (!held.read($input, "$1_basetype")) SWIG_fail;
  $1 = static_cast<$1_ltype>(held.pointer);
%}
%typemap(in) const char *TEXT (const char *text = nullptr) %{
  if ($input != Py_None && !read_text($input, text)) SWIG_fail;
  $1 = const_cast<char *>(text);
%}
%typemap(in) const char *PATH (BytesInput held) %{
  if ($input != Py_None && !held.read_path($input)) SWIG_fail;
  $1 = held.data;
%}
%typemap(in) (const char *BYTES, int64_t COUNT) (BytesInput held) %{
  if (!held.read($input)) SWIG_fail;
  $1 = held.data;
  $2 = held.size;
%}
%define %array_input(Item, PATTERN...)
%typemap(in) (PATTERN, int64_t COUNT) (ArrayInput<Item> held) %{
  if (!held.read($input)) SWIG_fail;
  $1 = const_cast<$1_ltype>(held.items.get());
  $2 = held.count;
%}
%enddef
%array_input(int64_t, const int64_t *INTS)
%array_input(const char *, const char *const *TEXTS)
%typemap(freearg) const char *TEXT, const char *PATH, (const char *BYTES, int64_t COUNT) ""

%typemap(out) accelplan_bool "$result = PyBool_FromLong($1);"
%typemap(out) const char * "$result = text_object($1);"

%typemap(in, numinputs=0) accelplan_error **out_error (Outcome _global_outcome) "$1 = &_global_outcome.error;"
%typemap(out) accelplan_status "if ($1 != ACCELPLAN_STATUS_OK) { _global_outcome.raise(); SWIG_fail; }"
%typemap(argout) accelplan_error **out_error "$result = _global_outcome.result();"

%define %output(PATTERN, OBJECT...)
%typemap(in, numinputs=0) PATTERN ($*1_ltype value = {}) "$1 = &value;"
%typemap(argout) PATTERN %{ _global_outcome.add(OBJECT); %}
%enddef
%output(int32_t *OUT_INT32, PyLong_FromLong(*$1))
%output(int64_t *OUT_INT64, PyLong_FromLongLong(*$1))
%output(accelplan_bool *OUT_BOOL, PyBool_FromLong(*$1))
%output(double *OUT_DOUBLE, PyFloat_FromDouble(*$1))
%output(const char **OUT_TEXT, text_object(*$1))
%output(char **OUT_OWNED_TEXT, owned_text_object(*$1))
%output(void **OUT_HANDLE, handle_object<$1_basetype, $1_basetype_free>(*$1, "$1_basetype"))

// The caller gives a capacity. If that is too small, the whole result is the capacity needed.
%typemap(in) (int64_t *OUT_INTS, int64_t CAPACITY, int64_t *OUT_COUNT) (Items<int64_t> items, int64_t count = 0) %{
  if (!read_integer($input, $2) || !allocate(items, $2)) SWIG_fail;
  $1 = items.get();
  $3 = &count;
%}
%typemap(argout) (int64_t *OUT_INTS, int64_t CAPACITY, int64_t *OUT_COUNT) "_global_outcome.add_list($1, $2, *$3);"
