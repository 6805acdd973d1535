package accelplan

import (
	"io/fs"

	raw "accelplan/internal/generated"
)

// Error is why a call failed. With errors.Is it matches the variable for its status, such as [ErrNotFound].
type Error struct {
	_      [0]func()
	Status Status
	// A stable word for the cause, such as "unknown_model", for programs to switch on.
	Reason string
	// For people. It starts with the file and line where there are any.
	Message string
	// The input at fault, or "".
	File string
	// The line at fault, counting from 1, or 0.
	Line int64
}

// ErrClosed is the error for a value that was closed, or is nil where one is needed.
var ErrClosed error = refusal("closed", "the value is closed or nil")

func (e *Error) Error() string { return e.Message }

// Is matches an *Error of the same status and, if the target has one, reason. A missing file is also fs.ErrNotExist.
func (e *Error) Is(target error) bool {
	if other, ok := target.(*Error); ok {
		return other.Status == e.Status && (other.Reason == "" || other.Reason == e.Reason)
	}
	return target == fs.ErrNotExist && e.Reason == "no_such_file"
}

func refusal(reason, message string) *Error {
	return &Error{Status: StatusInvalidArgument, Reason: reason, Message: message}
}

// takeError copies and frees the error of a call that failed.
func takeError(status int32, failure uintptr) error {
	if failure == 0 {
		return &Error{Status: Status(status), Reason: Status(status).String(), Message: Status(status).String()}
	}
	defer raw.Accelplan_error_free(failure)
	return &Error{
		Status:  Status(raw.Accelplan_error_status(failure)),
		Reason:  lent(raw.Accelplan_error_reason(failure)),
		Message: lent(raw.Accelplan_error_message(failure)),
		File:    lent(raw.Accelplan_error_file(failure)),
		Line:    max(raw.Accelplan_error_line(failure), 0),
	}
}
