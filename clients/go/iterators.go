package memsvc

import (
	"context"
	"io"
	"iter"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Collect reads a sequence to its end. With an error come the items before it.
func Collect[T any](sequence iter.Seq2[T, error]) ([]T, error) {
	var items []T
	for item, err := range sequence {
		if err != nil {
			return items, err
		}
		items = append(items, item)
	}
	return items, nil
}

// streamed yields the replies of a server stream, and cancels it when the loop is left.
func streamed[Request proto.Message, Reply any](
	ctx context.Context,
	c *connection,
	open func(context.Context, Request, ...grpc.CallOption) (grpc.ServerStreamingClient[Reply], error),
	given Request,
) iter.Seq2[*Reply, error] {
	return func(yield func(*Reply, error) bool) {
		request, err := c.complete(given)
		if err != nil {
			yield(nil, err)
			return
		}
		ctx, cancel := c.begin(ctx, request)
		defer cancel()
		stream, err := open(ctx, request.(Request))
		for err == nil {
			var reply *Reply
			if reply, err = stream.Recv(); err == nil && !yield(reply, nil) {
				return
			}
		}
		if err != io.EOF {
			yield(nil, c.translate(err))
		}
	}
}

// paged yields one page after another, fetching each when it is needed.
func paged[Request proto.Message, Page interface{ GetNextPageToken() string }](
	ctx context.Context,
	fetch func(context.Context, Request, ...grpc.CallOption) (Page, error),
	first Request,
) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		request := copied(first)
		token := request.ProtoReflect().Descriptor().Fields().ByName("page_token")
		for {
			page, err := fetch(ctx, request)
			if !yield(page, err) || err != nil || page.GetNextPageToken() == "" {
				return
			}
			request.ProtoReflect().Set(token, protoreflect.ValueOfString(page.GetNextPageToken()))
		}
	}
}

// flattened yields the items of each reply. An error is the last thing that it yields.
func flattened[Reply, Item any](replies iter.Seq2[Reply, error], items func(Reply) []Item) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for reply, err := range replies {
			if err != nil {
				yield(*new(Item), err)
				return
			}
			for _, item := range items(reply) {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}
