package memsvc

import (
	"context"
	"iter"

	"memsvc.example/client/pb"
)

// CreateSession starts a session, or returns the live one with that id and the same settings.
func (c *Client) CreateSession(ctx context.Context, request *pb.CreateSessionRequest) (*pb.CreateSessionResponse, error) {
	return c.sessions.CreateSession(ctx, request)
}

// AppendMessages adds messages to a session in order, all or none.
func (c *Client) AppendMessages(ctx context.Context, request *pb.AppendMessagesRequest) (*pb.AppendMessagesResponse, error) {
	return c.sessions.AppendMessages(ctx, request)
}

// PopMessage removes and returns the last message of a session, or nil if there is none.
func (c *Client) PopMessage(ctx context.Context, request *pb.PopMessageRequest) (*pb.ChatMessage, error) {
	reply, err := c.sessions.PopMessage(ctx, request)
	return reply.GetMessage(), err
}

// ViewSession returns what to put in the next prompt, within one budget.
func (c *Client) ViewSession(ctx context.Context, request *pb.ViewSessionRequest) (*pb.ViewSessionResponse, error) {
	return c.sessions.ViewSession(ctx, request)
}

// QuerySession finds archived messages by meaning.
func (c *Client) QuerySession(ctx context.Context, request *pb.QuerySessionRequest) (*pb.QuerySessionResponse, error) {
	return c.sessions.QuerySession(ctx, request)
}

// RecordEpisode records what was done in a situation.
func (c *Client) RecordEpisode(ctx context.Context, request *pb.RecordEpisodeRequest) (*pb.RecordEpisodeResponse, error) {
	return c.sessions.RecordEpisode(ctx, request)
}

// RecallEpisodes finds episodes by their situation and tags.
func (c *Client) RecallEpisodes(ctx context.Context, request *pb.RecallEpisodesRequest) (*pb.RecallEpisodesResponse, error) {
	return c.sessions.RecallEpisodes(ctx, request)
}

// DeleteSession removes a session with its archive and episodes. Long-term memories stay.
func (c *Client) DeleteSession(ctx context.Context, request *pb.DeleteSessionRequest) (*pb.DeleteSessionResponse, error) {
	return c.sessions.DeleteSession(ctx, request)
}

// ListSessions yields every live session.
func (c *Client) ListSessions(ctx context.Context, request *pb.ListSessionsRequest) iter.Seq2[*pb.Session, error] {
	return flattened(paged(ctx, c.sessions.ListSessions, request), (*pb.ListSessionsResponse).GetSessions)
}
