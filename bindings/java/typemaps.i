// Java: a handle is a long, text is true UTF-8 in a byte[], an output is the first item of an array, and a call that
// can fail returns its error, or 0.
%{
#include "crossing.hpp"
using namespace crossing;
%}

%pragma(java) moduleclassmodifiers="final class"
%pragma(java) jniclassclassmodifiers="final class"
%pragma(java) jniclasscode="  static { NativeLibrary.load(); }"
%ignore accelplan_string_free;

%define %java_type(JNI, JAVA, PATTERN...)
%typemap(jni) PATTERN "JNI"
%typemap(jtype) PATTERN "JAVA"
%typemap(jstype) PATTERN "JAVA"
%typemap(javain) PATTERN "$javainput"
%typemap(javaout) PATTERN { return $jnicall; }
%typemap(freearg) PATTERN ""
%enddef

%java_type(jboolean, boolean, accelplan_bool)
%typemap(in) accelplan_bool "$1 = $input;"
%typemap(out) accelplan_bool "$result = $1 != 0;"

%java_type(jlong, long, void *HANDLE)
%typemap(in) void *HANDLE "$1 = reinterpret_cast<$1_ltype>($input);"

%java_type(jbyteArray, byte[], const char *, const char *TEXT, const char *PATH)
%typemap(out) const char * "$result = byte_array(jenv, $1);"
%typemap(in) const char *TEXT (Copy<char> copy), const char *PATH (Copy<char> copy) %{
  if (!copy.read(jenv, $input)) return $null;
  $1 = copy.items;
%}
%define %array_input(JNI, JAVA, COPY, PATTERN...)
%java_type(JNI, JAVA, (PATTERN, int64_t COUNT))
%typemap(in) (PATTERN, int64_t COUNT) (COPY copy) %{
  if (!copy.read(jenv, $input)) return $null;
  $1 = const_cast<$1_ltype>(copy.items);
  $2 = copy.count;
%}
%enddef
%array_input(jbyteArray, byte[], Copy<char>, const char *BYTES)
%array_input(jlongArray, long[], Copy<int64_t>, const int64_t *INTS)
%array_input(jbyteArray, byte[], Texts, const char *const *TEXTS)

%java_type(jlong, long, accelplan_status)
%typemap(in, numinputs=0) accelplan_error **out_error (accelplan_error *_global_error = nullptr) "$1 = &_global_error;"
%typemap(out) accelplan_status "(void)$1; $result = reinterpret_cast<jlong>(_global_error);"
%typemap(out) accelplan_status accelplan_error_status "$result = $1;"

%define %output(JNI, JAVA, PATTERN)
%java_type(JNI, JAVA, PATTERN)
%typemap(in) PATTERN ($*1_ltype value = {}) "$1 = &value;"
%typemap(argout) PATTERN "store(jenv, $input, *$1);"
%enddef
%output(jlongArray, long[], int32_t *OUT_INT32)
%output(jlongArray, long[], int64_t *OUT_INT64)
%output(jlongArray, long[], accelplan_bool *OUT_BOOL)
%output(jlongArray, long[], void **OUT_HANDLE)
%output(jdoubleArray, double[], double *OUT_DOUBLE)
%output(jobjectArray, byte[][], const char **OUT_TEXT)
%output(jobjectArray, byte[][], char **OUT_OWNED_TEXT)
%typemap(freearg) char **OUT_OWNED_TEXT "accelplan_string_free(*$1);"

// The array's first item gets the count, and the rest are the capacity.
%java_type(jlongArray, long[], (int64_t *OUT_INTS, int64_t CAPACITY, int64_t *OUT_COUNT))
%typemap(in) (int64_t *OUT_INTS, int64_t CAPACITY, int64_t *OUT_COUNT) (Copy<int64_t> copy) %{
  if (!copy.allocate(jenv, jenv->GetArrayLength($input))) return $null;
  $1 = copy.items + 1;
  $2 = copy.count - 1;
  $3 = &(copy.items[0] = 0);
%}
%typemap(argout) (int64_t *OUT_INTS, int64_t CAPACITY, int64_t *OUT_COUNT) "store(jenv, $input, $3, 1 + std::min($2, *$3));"
