package memsvc

import (
	"context"
	"iter"

	"memsvc.example/client/pb"
)

// CreateApiKey makes a key within the caller's namespaces. Only this reply has its secret.
func (c *Client) CreateApiKey(ctx context.Context, request *pb.CreateApiKeyRequest) (*pb.CreateApiKeyResponse, error) {
	return c.apiKeys().CreateApiKey(ctx, request)
}

// ListApiKeys yields the keys within the caller's namespaces, without their secrets.
func (c *Client) ListApiKeys(ctx context.Context, request *pb.ListApiKeysRequest) iter.Seq2[*pb.ApiKey, error] {
	return flattened(paged(ctx, c.apiKeys().ListApiKeys, request), (*pb.ListApiKeysResponse).GetApiKeys)
}

// RevokeApiKey stops the key with this id, secret or name at once, and the keys that descend
// from it, unless KeepDescendants is set.
func (c *Client) RevokeApiKey(ctx context.Context, request *pb.RevokeApiKeyRequest) (*pb.ApiKey, error) {
	reply, err := c.apiKeys().RevokeApiKey(ctx, request)
	return reply.GetApiKey(), err
}

func (c *Client) apiKeys() pb.ApiKeyServiceClient { return pb.NewApiKeyServiceClient(c.connection) }
