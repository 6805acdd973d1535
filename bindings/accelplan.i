// The one SWIG interface. It is flat, and private to each language's facade: a handle crosses as an opaque value.
// A language's typemaps.i defines the patterns that codegen/swig.py applies, and `accelplan_error **out_error`.
%module raw

%{
#include "accelplan/accelplan.h"
%}

// Not <stdint.i>, which makes int64_t a Java int where it is a C long.
%apply int { int32_t };
%apply long long { int64_t };
%apply int { accelplan_bool };

#if defined(SWIGPYTHON)
%include "python/typemaps.i"
#elif defined(SWIGJAVA)
%include "java/typemaps.i"
#elif defined(SWIGGO)
%include "go/typemaps.i"
#endif

// Marks a function that may read files or search, for a language that has a lock to let go of.
#ifndef ACCELPLAN_MAY_BE_LONG
#define ACCELPLAN_MAY_BE_LONG(function)
#endif

%include "functions.i"
