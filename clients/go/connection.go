package memsvc

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"memsvc.example/client/pb"
)

const (
	messageBytes = 4 << 20
	// A server needs up to half of DefaultTimeout on one core to embed this much.
	bytesPerTimeout = 256 << 10
)

// connection lies under the generated stubs, and adds what every call needs.
type connection struct {
	channel *grpc.ClientConn
	options Options
}

func (c *connection) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	completed, err := c.complete(request.(proto.Message))
	if err != nil {
		return err
	}
	ctx, cancel := c.begin(ctx, completed)
	defer cancel()
	return c.translate(c.channel.Invoke(ctx, method, completed, reply, options...))
}

// NewStream adds nothing: a stream outlives this call, so [streamed] looks after it.
func (c *connection) NewStream(ctx context.Context, kind *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	return c.channel.NewStream(ctx, kind, method, options...)
}

// begin gives a call the key and, unless it has its own, the default deadline.
func (c *connection) begin(ctx context.Context, request proto.Message) (context.Context, context.CancelFunc) {
	if c.options.APIKey != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+c.options.APIKey)
	}
	if _, has := ctx.Deadline(); has {
		return context.WithCancel(ctx)
	}
	switch request.(type) {
	case *pb.WatchRequest:
		return context.WithCancel(ctx)
	case *pb.ConsolidateRequest, *pb.DecayRequest, *pb.CompactRequest, *pb.ExportRequest, *pb.ImportRequest:
		return context.WithTimeout(ctx, c.options.BulkTimeout)
	}
	scaled := DefaultTimeout + DefaultTimeout*time.Duration(proto.Size(request))/bytesPerTimeout
	return context.WithTimeout(ctx, cmp.Or(c.options.Timeout, scaled))
}

// complete copies a request, and gives the copy a namespace and a request id.
func (c *connection) complete(given proto.Message) (proto.Message, error) {
	request := copied(given)
	_, listsNamespaces := request.(*pb.ListNamespacesRequest)
	if !listsNamespaces && !isSet(request, "all_namespaces") && !isSet(request, "namespace_prefix") {
		fill(request, "namespace", c.options.Namespace)
	}
	if !isSet(request, "dry_run") {
		fill(request, "request_id", rand.Text())
	}
	// gRPC would report these two as faults of its own.
	wire, err := proto.Marshal(request)
	if err != nil {
		return nil, invalid("request: every string must be valid UTF-8 (%v)", err)
	}
	if len(wire) > messageBytes {
		return nil, invalid("request: %d bytes is over the limit of 4 MiB a message; send it in parts", len(wire))
	}
	return request, nil
}

// copied is a deep copy, which is never nil.
func copied[M proto.Message](message M) M {
	fresh := message.ProtoReflect().New().Interface()
	proto.Merge(fresh, message)
	return fresh.(M)
}

func isSet(message proto.Message, name protoreflect.Name) bool {
	field := message.ProtoReflect().Descriptor().Fields().ByName(name)
	return field != nil && message.ProtoReflect().Has(field)
}

// fill sets a string field, if the message has one of that name and it is empty.
func fill(message proto.Message, name protoreflect.Name, value string) {
	if field := message.ProtoReflect().Descriptor().Fields().ByName(name); field != nil && !isSet(message, name) {
		message.ProtoReflect().Set(field, protoreflect.ValueOfString(value))
	}
}
