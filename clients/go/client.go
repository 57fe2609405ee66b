// Package memsvc is the client of memsvc, long-term memory for AI agents.
//
// Requests and replies are the messages of package pb, whose comments are the reference. A request
// is never changed, and nil is the empty request.
package memsvc

import (
	"cmp"
	"crypto/tls"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"memsvc.example/client/pb"
)

// The defaults of [Options].
const (
	DefaultAddress     = "127.0.0.1:50051"
	DefaultTimeout     = 2 * time.Minute // and as much again for each 256 KiB of the request
	DefaultBulkTimeout = time.Hour
)

// gRPC retries only while no reply has arrived, and every mutation carries a request id.
// The waits add up to 1.5 s: enough for a dropped connection, and a wrong address fails soon.
const retries = `{"methodConfig": [{
	"name": [{"service": "memsvc.v1.MemoryService"}, {"service": "memsvc.v1.SessionService"}, {"service": "memsvc.v1.ApiKeyService"}],
	"retryPolicy": {
		"maxAttempts": 5,
		"initialBackoff": "0.1s",
		"maxBackoff": "1s",
		"backoffMultiplier": 2,
		"retryableStatusCodes": ["UNAVAILABLE"]
	}
}]}`

// By default gRPC's wait before it reconnects grows to two minutes.
var reconnects = grpc.ConnectParams{
	Backoff: backoff.Config{
		BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second,
	},
	MinConnectTimeout: 20 * time.Second,
}

// Pings find a server that is frozen or cut off. One with gRPC's default policy hangs up at the
// fourth ping in a row, so they are only sent during calls, and four take as long as a call may.
var pings = keepalive.ClientParameters{Time: 30 * time.Second, Timeout: 10 * time.Second}

// Options say where a server is and how to talk to it. Every field may be left out.
type Options struct {
	// Address is the server's gRPC HOST:PORT.
	Address string
	// Namespace is used for each request that names none.
	Namespace string
	// APIKey defaults to the variable MEMSVC_API_KEY.
	APIKey string
	// TLS turns on TLS. An empty config trusts the system's roots.
	TLS *tls.Config
	// Timeout limits each call whose context has no deadline, retries included. The default
	// grows with the size of the request.
	Timeout time.Duration
	// BulkTimeout takes the place of Timeout for Consolidate, Decay, Compact, Export and each
	// message of Import.
	BulkTimeout time.Duration
}

// Client talks to one server. Goroutines may share it.
type Client struct {
	connection *connection
	memory     pb.MemoryServiceClient
	sessions   pb.SessionServiceClient
}

// Connect makes a client. The connection opens with the first call, and reopens when it breaks.
func Connect(options Options) (*Client, error) {
	options.Address = cmp.Or(options.Address, DefaultAddress)
	options.APIKey = strings.TrimSpace(cmp.Or(options.APIKey, os.Getenv("MEMSVC_API_KEY")))
	options.BulkTimeout = cmp.Or(options.BulkTimeout, DefaultBulkTimeout)
	if err := options.check(); err != nil {
		return nil, err
	}
	security := insecure.NewCredentials()
	if options.TLS != nil {
		security = credentials.NewTLS(options.TLS)
	}
	channel, err := grpc.NewClient("dns:///"+options.Address,
		grpc.WithTransportCredentials(security),
		grpc.WithConnectParams(reconnects),
		grpc.WithKeepaliveParams(pings),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultServiceConfig(retries),
		// With the default buffer, large writes get no retry.
		grpc.WithDefaultCallOptions(grpc.MaxRetryRPCBufferSize(2*messageBytes)),
	)
	if err != nil {
		return nil, invalid("Address: %v", err)
	}
	c := &connection{channel, options}
	return &Client{c, pb.NewMemoryServiceClient(c), pb.NewSessionServiceClient(c)}, nil
}

// Close cancels the calls in progress and frees the connection.
func (c *Client) Close() error {
	return c.connection.translate(c.connection.channel.Close())
}

func (o Options) check() error {
	if host, port, err := net.SplitHostPort(o.Address); err != nil || host == "" || !isPort(port) {
		return invalid("Address: must be the gRPC HOST:PORT, such as %s", DefaultAddress)
	}
	if strings.ContainsFunc(o.APIKey, func(r rune) bool { return r < '!' || r > '~' }) {
		return invalid("APIKey: must be a key as `memsvc keys` printed it")
	}
	if o.Timeout < 0 || o.BulkTimeout < 0 {
		return invalid("Timeout, BulkTimeout: must be positive, or zero for the default")
	}
	return nil
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}
