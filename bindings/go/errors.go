package accelplan

import "io/fs"

// Error is why a call failed. With errors.Is it matches the variable for its status, such as [ErrNotFound], and
// the one for its reason, such as [ErrDuplicateClaim]. Any other reason is matched by &Error{Reason: word}.
type Error struct {
	_      [0]func()
	Status Status `json:"status"`
	// A stable word for the cause, such as "unknown_model", for programs to switch on.
	Reason string `json:"reason"`
	// For people. It starts with the file and line where there are any.
	Message string `json:"message"`
	// The input at fault, or "".
	File string `json:"file,omitzero"`
	// The line at fault, counting from 1, or 0.
	Line int64 `json:"line,omitzero"`
}

// ErrClosed is the error for a value that was closed, or is nil where one is needed.
var ErrClosed error = refusal("closed", "the value is closed or nil")

// ErrNoCgo is the error of every call in a program that was built without cgo.
var ErrNoCgo error = &Error{
	Status: StatusUnavailable,
	Reason: "no_cgo",
	Message: "accelplan needs cgo: build this program with CGO_ENABLED=1, a C compiler, and libaccelplan where " +
		"pkg-config finds it",
}

func (e *Error) Error() string { return e.Message }

// Is matches an *Error by whichever of a status and a reason it has. A missing file is also fs.ErrNotExist.
func (e *Error) Is(target error) bool {
	if other, ok := target.(*Error); ok {
		return (other.Status == StatusOK || other.Status == e.Status) && (other.Reason == "" || other.Reason == e.Reason)
	}
	return target == fs.ErrNotExist && e.Reason == "no_such_file"
}

func refusal(reason, message string) *Error {
	return &Error{Status: StatusInvalidArgument, Reason: reason, Message: message}
}

// takeError copies and frees the error of a call that failed.
func takeError(status int32, failure uintptr) error {
	if !hasLibrary {
		return ErrNoCgo
	}
	if failure == 0 {
		return &Error{Status: Status(status), Reason: Status(status).String(), Message: Status(status).String()}
	}
	defer accelplan_error_free(failure)
	return &Error{
		Status:  Status(accelplan_error_status(failure)),
		Reason:  lent(accelplan_error_reason(failure)),
		Message: lent(accelplan_error_message(failure)),
		File:    lent(accelplan_error_file(failure)),
		Line:    max(accelplan_error_line(failure), 0),
	}
}
