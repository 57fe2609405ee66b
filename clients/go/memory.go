package memsvc

import (
	"context"
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"memsvc.example/client/pb"
)

// Store writes entries, all or none, folding repeats into the memories that already say them.
func (c *Client) Store(ctx context.Context, request *pb.StoreRequest) (*pb.StoreResponse, error) {
	return c.memory.Store(ctx, request)
}

// Remember makes memories of the messages of a conversation that are new.
func (c *Client) Remember(ctx context.Context, request *pb.RememberRequest) (*pb.RememberResponse, error) {
	return c.memory.Remember(ctx, request)
}

// Rewind removes what Remember made of messages that a conversation took back.
func (c *Client) Rewind(ctx context.Context, request *pb.RewindRequest) (*pb.RewindResponse, error) {
	return c.memory.Rewind(ctx, request)
}

// Recall streams the best memories for a query, best first, within the token budget.
// Each loop over the result is one call, and leaving the loop cancels it on the server.
func (c *Client) Recall(ctx context.Context, request *pb.RecallRequest) iter.Seq2[*pb.Memory, error] {
	return c.RecallWithStats(ctx, request, nil)
}

// RecallWithStats is [Client.Recall], and has filled stats once the loop has run to its end.
func (c *Client) RecallWithStats(ctx context.Context, request *pb.RecallRequest, stats *pb.RecallStats) iter.Seq2[*pb.Memory, error] {
	replies := streamed(ctx, c.connection, c.memory.Recall, request)
	return memoriesOf(replies, stats)
}

// Brief streams what to know before any question, by section, within the token budget.
func (c *Client) Brief(ctx context.Context, request *pb.BriefRequest) iter.Seq2[*pb.Memory, error] {
	return c.BriefWithStats(ctx, request, nil)
}

// BriefWithStats is [Client.Brief], and has filled stats once the loop has run to its end.
func (c *Client) BriefWithStats(ctx context.Context, request *pb.BriefRequest, stats *pb.RecallStats) iter.Seq2[*pb.Memory, error] {
	return memoriesOf(streamed(ctx, c.connection, c.memory.Brief, request), stats)
}

func memoriesOf[Reply interface {
	GetMemories() []*pb.Memory
	GetStats() *pb.RecallStats
}](replies iter.Seq2[Reply, error], stats *pb.RecallStats) iter.Seq2[*pb.Memory, error] {
	return flattened(replies, func(reply Reply) []*pb.Memory {
		if stats != nil && reply.GetStats() != nil {
			stats.Reset()
			proto.Merge(stats, reply.GetStats())
		}
		return reply.GetMemories()
	})
}

// Forget removes what matches every filter. A nil slice or map is no filter. An empty one is
// refused here, because the server cannot tell it from nil and would forget more than was meant.
func (c *Client) Forget(ctx context.Context, request *pb.ForgetRequest) (*pb.ForgetResponse, error) {
	for name, empty := range map[string]bool{
		"ids":             isEmptySlice(request.GetIds()),
		"tags":            isEmptySlice(request.GetTags()),
		"all_tags":        isEmptySlice(request.GetAllTags()),
		"exclude_tags":    isEmptySlice(request.GetExcludeTags()),
		"keys":            isEmptySlice(request.GetKeys()),
		"kinds":           isEmptySlice(request.GetKinds()) || slices.Contains(request.GetKinds(), pb.Kind_KIND_UNSPECIFIED),
		"metadata":        isEmptyMap(request.GetMetadata()),
		"metadata_ranges": isEmptyMap(request.GetMetadataRanges()),
	} {
		if empty {
			return nil, invalid("%s: the filter is empty; give a value or leave it out", name)
		}
	}
	return c.memory.Forget(ctx, request)
}

// Stats counts what the namespace holds.
func (c *Client) Stats(ctx context.Context, request *pb.StatsRequest) (*pb.StatsResponse, error) {
	return c.memory.Stats(ctx, request)
}

// Get returns one memory, by id or key, with its sightings and earlier versions.
func (c *Client) Get(ctx context.Context, request *pb.GetRequest) (*pb.Memory, error) {
	reply, err := c.memory.Get(ctx, request)
	return reply.GetMemory(), err
}

// List yields every live memory that matches, oldest first.
func (c *Client) List(ctx context.Context, request *pb.ListRequest) iter.Seq2[*pb.Memory, error] {
	return flattened(paged(ctx, c.memory.List, request), (*pb.ListResponse).GetMemories)
}

// ListNamespaces yields the names that start with the request's Namespace.
func (c *Client) ListNamespaces(ctx context.Context, request *pb.ListNamespacesRequest) iter.Seq2[string, error] {
	return flattened(paged(ctx, c.memory.ListNamespaces, request), (*pb.ListNamespacesResponse).GetNamespaces)
}

// Update changes a memory in place. Without an UpdateMask it changes the fields that are not nil,
// so empty Tags or Metadata clear the memory's.
func (c *Client) Update(ctx context.Context, request *pb.UpdateRequest) (*pb.Memory, error) {
	if request != nil && request.UpdateMask == nil {
		mask := givenFields(request)
		request = copied(request)
		request.UpdateMask = mask
	}
	reply, err := c.memory.Update(ctx, request)
	return reply.GetMemory(), err
}

// Split undoes a merge: one wording of a memory becomes a memory of its own. Or it undoes a link.
func (c *Client) Split(ctx context.Context, request *pb.SplitRequest) (*pb.SplitResponse, error) {
	return c.memory.Split(ctx, request)
}

// Undo puts back what an Update or a Split with Undoable changed.
func (c *Client) Undo(ctx context.Context, request *pb.UndoRequest) (*pb.UndoResponse, error) {
	return c.memory.Undo(ctx, request)
}

// Consolidate links the repeats and conflicts among unreviewed memories, and yields its progress.
// The last reply has the totals. Leaving the loop stops it, and a later call goes on from there.
func (c *Client) Consolidate(ctx context.Context, request *pb.ConsolidateRequest) iter.Seq2[*pb.ConsolidateResponse, error] {
	return streamed(ctx, c.connection, c.memory.Consolidate, request)
}

// Decay fades unused memories and purges expired ones.
func (c *Client) Decay(ctx context.Context, request *pb.DecayRequest) (*pb.DecayResponse, error) {
	return c.memory.Decay(ctx, request)
}

// GetPolicy shows the decay policy of the namespace, with the values that it and the store set.
func (c *Client) GetPolicy(ctx context.Context, request *pb.GetPolicyRequest) (*pb.GetPolicyResponse, error) {
	return c.memory.GetPolicy(ctx, request)
}

// SetPolicy changes the decay policy of the namespace, or with AllNamespaces that of the store.
func (c *Client) SetPolicy(ctx context.Context, request *pb.SetPolicyRequest) (*pb.SetPolicyResponse, error) {
	return c.memory.SetPolicy(ctx, request)
}

// Compact erases forgotten bytes from the files of the whole store, while it stays in use.
func (c *Client) Compact(ctx context.Context, request *pb.CompactRequest) (*pb.CompactResponse, error) {
	return c.memory.Compact(ctx, request)
}

// Describe returns the caller's own API key, and the store that is served.
func (c *Client) Describe(ctx context.Context, request *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	return c.memory.Describe(ctx, request)
}

// givenFields names the fields that an update sets.
func givenFields(request *pb.UpdateRequest) *fieldmaskpb.FieldMask {
	cleared := map[protoreflect.Name]bool{
		"tags":     isEmptySlice(request.Tags),
		"metadata": isEmptyMap(request.Metadata),
	}
	mask, fields := &fieldmaskpb.FieldMask{}, (*pb.Entry)(nil).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if name := fields.Get(i).Name(); cleared[name] || isSet(request, name) {
			mask.Paths = append(mask.Paths, string(name))
		}
	}
	for _, name := range []protoreflect.Name{"both_true", "reinstates", "confirms_merge"} {
		if isSet(request, name) {
			mask.Paths = append(mask.Paths, string(name))
		}
	}
	return mask
}

func isEmptySlice[Value any](values []Value) bool { return values != nil && len(values) == 0 }

func isEmptyMap[Value any](pairs map[string]Value) bool { return pairs != nil && len(pairs) == 0 }
