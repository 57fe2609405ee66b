package memsvc

import (
	"context"
	"iter"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"memsvc.example/client/pb"
)

const resumePause = 500 * time.Millisecond

// Watch yields what happens to the memories that match, from the start of the loop until it is left
// or ctx ends. Once begun, it resumes after a lost connection with no gap and no repeat, or ends
// with [ErrOutOfRange].
func (c *Client) Watch(ctx context.Context, request *pb.WatchRequest) iter.Seq2[*pb.WatchEvent, error] {
	replies := func(yield func(*pb.WatchResponse, error) bool) {
		next, hasBegun := copied(request), false
		for {
			for reply, err := range streamed(ctx, c.connection, c.memory.Watch, next) {
				if err != nil && hasBegun && ctx.Err() == nil && c.connection.isBreak(err) {
					break
				}
				if !yield(reply, err) || err != nil {
					return
				}
				next.StartRevision, next.ResumeToken, hasBegun = 0, reply.ResumeToken, true
			}
			select {
			case <-ctx.Done(): // the next try reports it
			case <-time.After(resumePause):
			}
		}
	}
	return flattened(replies, (*pb.WatchResponse).GetEvents)
}

// isBreak tells whether a watch may go on after this error. A server cancels a watch that has
// stalled if it needs the place.
func (c *connection) isBreak(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.ResourceExhausted, codes.Canceled:
		return c.channel.GetState() != connectivity.Shutdown
	}
	return false
}
