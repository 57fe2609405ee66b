package memsvc

import (
	"context"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Error is every failure of a call. Tell its kind with [errors.Is] and one of the Err values.
type Error struct {
	Code codes.Code
	// Message names the cause and, if there is one, a remedy.
	Message string
}

// The kinds of [Error].
var (
	ErrInvalidArgument    error = &Error{codes.InvalidArgument, "a bad value; nothing was written"}
	ErrNotFound           error = &Error{codes.NotFound, "no such memory or session"}
	ErrAlreadyExists      error = &Error{codes.AlreadyExists, "the session exists"}
	ErrAborted            error = &Error{codes.Aborted, "somebody else changed it first"}
	ErrFailedPrecondition error = &Error{codes.FailedPrecondition, "in no state to take the request"}
	ErrOutOfRange         error = &Error{codes.OutOfRange, "the change log no longer reaches back"}
	ErrUnauthenticated    error = &Error{codes.Unauthenticated, "the key is missing, unknown or revoked"}
	ErrPermissionDenied   error = &Error{codes.PermissionDenied, "the key lacks the right or the namespace"}
	ErrResourceExhausted  error = &Error{codes.ResourceExhausted, "the store is full, or the server busy"}
	ErrUnavailable        error = &Error{codes.Unavailable, "the server, store or model is away"}
	ErrDeadlineExceeded   error = &Error{codes.DeadlineExceeded, "out of time; a write may have happened"}
	ErrCanceled           error = &Error{codes.Canceled, "the caller gave up"}
)

func (e *Error) Error() string {
	return fmt.Sprintf("memsvc: %s: %s", e.Code, e.Message)
}

// Is matches an Error of the same code, and the error of package context that means the same.
func (e *Error) Is(target error) bool {
	switch target {
	case context.Canceled:
		return e.Code == codes.Canceled
	case context.DeadlineExceeded:
		return e.Code == codes.DeadlineExceeded
	}
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// GRPCStatus lets [status.Code] read the error.
func (e *Error) GRPCStatus() *status.Status {
	return status.New(e.Code, e.Message)
}

func invalid(format string, values ...any) error {
	return &Error{codes.InvalidArgument, fmt.Sprintf(format, values...)}
}

func (c *connection) translate(err error) error {
	if err == nil {
		return nil
	}
	reported := status.Convert(err)
	if reported.Code() == codes.Unavailable {
		return &Error{codes.Unavailable, fmt.Sprintf("server %s: %s", c.options.Address, reported.Message())}
	}
	return &Error{reported.Code(), reported.Message()}
}
