// Go's side of accelplan.i. The facade owns every buffer and error, so these only cast. The wrapper is plain C.

%insert(cgo_comment) %{
#cgo !accelplan_static pkg-config: accelplan
#cgo accelplan_static pkg-config: --static accelplan
#cgo accelplan_static LDFLAGS: -static
%}

%define CROSSES_AS(go_type, pattern)
%typemap(gotype) pattern go_type
%typemap(in) pattern %{ $1 = ($1_ltype)$input; %}
%enddef

CROSSES_AS("int32", int32_t)
CROSSES_AS("int32", accelplan_bool)
CROSSES_AS("uintptr", void *HANDLE)
CROSSES_AS("*byte", const char *TEXT)
CROSSES_AS("*byte", const char *PATH)
CROSSES_AS("*uintptr", void **OUT_HANDLE)
CROSSES_AS("*uintptr", accelplan_error **out_error)
CROSSES_AS("*int32", int32_t *OUT_INT32)
CROSSES_AS("*int32", accelplan_bool *OUT_BOOL)
CROSSES_AS("*int64", int64_t *OUT_INT64)
CROSSES_AS("*float64", double *OUT_DOUBLE)
CROSSES_AS("**byte", const char **OUT_TEXT)
CROSSES_AS("**byte", char **OUT_OWNED_TEXT)

// SWIG's own typemaps would copy and free the text, and lose the difference between NULL and "".
%typemap(gotype) const char * "*byte"
%typemap(out) const char * %{ $result = (char *)$1; %}
%typemap(goout) const char * ""
%typemap(freearg) char *, const char * ""

%typemap(gotype) (const char *BYTES, int64_t COUNT) "[]byte"
%typemap(gotype) (const int64_t *INTS, int64_t COUNT) "[]int64"
%typemap(in) (const char *BYTES, int64_t COUNT), (const int64_t *INTS, int64_t COUNT) %{
  $1 = ($1_ltype)$input.array;
  $2 = $input.len;
%}
%typemap(freearg) (const char *BYTES, int64_t COUNT) ""

// C may not be handed Go memory that holds pointers, so texts cross as one buffer, each ending with a NUL.
%typemap(gotype) (const char *const *TEXTS, int64_t COUNT) "[]byte"
%typemap(in) (const char *const *TEXTS, int64_t COUNT) %{
  $1 = split_texts((char *)$input.array, $input.len, &$2);
%}
%typemap(freearg) (const char *const *TEXTS, int64_t COUNT) %{ free($1); %}
%{
/* With no memory left this gives NULL and a count, which the library refuses. */
static char **split_texts(char *packed, int64_t size, int64_t *count) {
  *count = 0;
  for (int64_t i = 0; i < size; ++i) *count += packed[i] == 0;
  char **texts = *count == 0 ? NULL : malloc(*count * sizeof *texts);
  for (int64_t i = 0; texts != NULL && i < *count; ++i, packed += strlen(packed) + 1) texts[i] = packed;
  return texts;
}
%}

// The slice's first item takes the count, and the rest the items.
%typemap(gotype) (int64_t *OUT_INTS, int64_t CAPACITY, int64_t *OUT_COUNT) "[]int64"
%typemap(in) (int64_t *OUT_INTS, int64_t CAPACITY, int64_t *OUT_COUNT) %{
  $3 = ($3_ltype)$input.array;
  $1 = $3 + 1;
  $2 = $input.len - 1;
%}
