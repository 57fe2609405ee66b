package memsvc

import (
	"context"
	"iter"

	"google.golang.org/protobuf/proto"

	"memsvc.example/client/pb"
)

const (
	importItems = 1000
	importBytes = messageBytes - 16<<10 // leaves room for the framing and the other fields
)

// Export streams whole records, which [Client.Import] restores.
func (c *Client) Export(ctx context.Context, request *pb.ExportRequest) iter.Seq2[*pb.Item, error] {
	return flattened(streamed(ctx, c.connection, c.memory.Export, request), (*pb.ExportResponse).GetItems)
}

// Import restores exported items into the Namespace, or AllNamespaces, of target. Those already
// there are skipped, so an interrupted import is safe to run again.
func (c *Client) Import(ctx context.Context, target *pb.ImportRequest, items iter.Seq2[*pb.Item, error]) (*pb.ImportResponse, error) {
	if len(target.GetItems()) > 0 || target.GetRequestId() != "" {
		return nil, invalid("target: takes only Namespace and AllNamespaces")
	}
	request, size, total := copied(target), 0, &pb.ImportResponse{}
	// On the wire a unary call is a stream of one message, and unlike a long stream it is retried.
	send := func() error {
		var reply pb.ImportResponse
		err := c.connection.Invoke(ctx, pb.MemoryService_Import_FullMethodName, request, &reply)
		total.Imported += reply.Imported
		total.Skipped += reply.Skipped
		request.Items, size = nil, 0
		return err
	}
	for item, err := range items {
		if err != nil {
			return total, err
		}
		added := proto.Size(item)
		if len(request.Items) == importItems || size > 0 && size+added > importBytes {
			if err := send(); err != nil {
				return total, err
			}
		}
		request.Items, size = append(request.Items, item), size+added
	}
	return total, send()
}
