// Plays the part that the tests name, from outside the module, and prints what it saw as JSON.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	memsvc "memsvc.example/client"
	"memsvc.example/client/pb"
)

var job struct {
	Part, Address, Namespace, Key, CA, Text, Query string
	TLS                                            bool
	Copies                                         int
	Facts, Messages                                []string
	Conversation                                   []json.RawMessage
	TimeoutMs                                      time.Duration `json:"timeout_ms"`
	OccurredAt                                     time.Time     `json:"occurred_at"`
	MaxTokens                                      int32         `json:"max_tokens"`
}

var (
	ctx     = context.Background()
	options memsvc.Options
	memory  *memsvc.Client
)

func main() {
	if err := json.NewDecoder(os.Stdin).Decode(&job); err != nil {
		panic(err)
	}
	options = memsvc.Options{
		Address: job.Address, Namespace: job.Namespace, APIKey: job.Key, Timeout: job.TimeoutMs * time.Millisecond,
	}
	if job.CA != "" {
		options.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		options.TLS.RootCAs.AppendCertsFromPEM([]byte(job.CA))
	} else if job.TLS {
		options.TLS = &tls.Config{}
	}
	parts := map[string]func() any{
		"scenario": scenario, "rest": rest, "copy": copyAll, "write": write, "recall": recall,
		"abort": abort, "empty filters": emptyFilters, "brief": brief, "filters": filters, "converse": converse,
		"prefix": prefix, "described": described, "keys": keys, "watch": watch,
	}
	var seen any
	var err error
	if memory, err = memsvc.Connect(options); err != nil {
		seen = failure(nil, err)
	} else {
		seen = parts[job.Part]()
	}
	os.Stdout.Write(must(json.Marshal(seen)))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// failure is the kind of error, told by errors.Is, and the field that it names.
func failure(_ any, err error) string {
	var ours *memsvc.Error
	switch {
	case err == nil:
		return "OK"
	case errors.Is(err, memsvc.ErrInvalidArgument) && errors.As(err, &ours):
		return "INVALID_ARGUMENT " + strings.Split(ours.Message, ":")[0]
	case errors.Is(err, memsvc.ErrNotFound):
		return "NOT_FOUND"
	case errors.Is(err, memsvc.ErrAborted):
		return "ABORTED"
	case errors.Is(err, memsvc.ErrOutOfRange):
		return "OUT_OF_RANGE"
	case errors.Is(err, memsvc.ErrUnauthenticated):
		return "UNAUTHENTICATED"
	case errors.Is(err, memsvc.ErrUnavailable):
		return "UNAVAILABLE"
	case errors.Is(err, memsvc.ErrDeadlineExceeded) && errors.Is(err, context.DeadlineExceeded):
		return "DEADLINE_EXCEEDED"
	case errors.Is(err, memsvc.ErrCanceled) && errors.Is(err, context.Canceled):
		return "CANCELLED"
	}
	panic(err)
}

func each[T, U any](items []T, change func(T) U) (changed []U) {
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return changed
}

func store(texts ...string) (*pb.StoreResponse, error) {
	entry := func(text string) *pb.Entry { return &pb.Entry{Text: text, Tags: []string{"fact"}} }
	return memory.Store(ctx, &pb.StoreRequest{Entries: each(texts, entry)})
}

func said(content string) *pb.ChatMessage { return &pb.ChatMessage{Role: "user", Content: content} }

func scenario() any {
	entries := each(job.Facts, func(text string) *pb.Entry {
		return &pb.Entry{Text: text, OccurredAt: timestamppb.New(job.OccurredAt)}
	})
	// One request for three writes: the client must leave no request id or namespace in it.
	request := &pb.StoreRequest{Entries: entries}
	stored := must(memory.Store(ctx, request))
	request.Entries = entries[:1]
	again := must(memory.Store(ctx, request))
	var stats pb.RecallStats
	wish := &pb.RecallRequest{Query: job.Query, MaxTokens: job.MaxTokens}
	recalled := must(memsvc.Collect(memory.RecallWithStats(ctx, wish, &stats)))
	wish = &pb.RecallRequest{Namespace: "empty", AlsoRead: []string{job.Namespace}, Query: job.Facts[2], OldestFirst: true}
	inOrder := must(memsvc.Collect(memory.Recall(ctx, wish)))

	request.Namespace = "held-" + job.Namespace
	must(memory.Store(ctx, request))
	var first *pb.Memory
	for found, err := range memory.Recall(ctx, &pb.RecallRequest{Namespace: request.Namespace, Query: job.Query}) {
		first = must(found, err)
		break
	}
	must(memory.Stats(ctx, &pb.StatsRequest{Namespace: request.Namespace}))

	id := stored.Results[0].Id
	forgotten := must(memory.Forget(ctx, &pb.ForgetRequest{Ids: []string{id}}))
	options.APIKey = "wrong"
	stranger := must(memsvc.Connect(options))
	must(memory.CreateSession(ctx, &pb.CreateSessionRequest{SessionId: "chat", Options: &pb.PatternOptions{Window: 2}}))
	must(memory.AppendMessages(ctx, &pb.AppendMessagesRequest{SessionId: "chat", Messages: each(job.Messages, said)}))
	view := must(memory.ViewSession(ctx, &pb.ViewSessionRequest{SessionId: "chat"}))
	return map[string]any{
		"stored":    each(stored.Results, func(r *pb.StoreResult) string { return r.Outcome.String() }),
		"duplicate": []any{again.Results[0].Outcome.String(), again.Results[0].Id == id, again.TotalMemories},
		"recalled": each(recalled, func(m *pb.Memory) []any {
			return []any{m.Text, m.Tokens, m.OccurredAt.AsTime().Format("2006-01-02T15:04:05.000Z")}
		}),
		"token_count":   stats.TokenCount,
		"in_order":      each(inOrder, func(m *pb.Memory) []any { return []any{m.Text, m.Namespace == job.Namespace} }),
		"before_cancel": first.Text,
		"forgotten":     []any{forgotten.Removed, failure(memory.Get(ctx, &pb.GetRequest{Id: id}))},
		"bad_request":   failure(memsvc.Collect(memory.Recall(ctx, nil))),
		"wrong_key":     failure(stranger.Stats(ctx, nil)),
		"session":       each(view.Messages, (*pb.ChatMessage).GetContent),
	}
}

func rest() any {
	results := must(store("one", "two", "three")).Results
	id := results[0].Id
	must(memory.Update(ctx, &pb.UpdateRequest{Id: id, Pinned: proto.Bool(true)}))
	kept := must(memory.Get(ctx, &pb.GetRequest{Id: id}))
	cleared := must(memory.Update(ctx, &pb.UpdateRequest{Id: id, Tags: []string{}}))
	must(store("two "))
	split := must(memory.Split(ctx, &pb.SplitRequest{Id: results[1].Id, Text: "two "}))
	tagged := must(memory.Update(ctx, &pb.UpdateRequest{Id: id, ConfirmsMerge: true, Tags: []string{"x"}, Undoable: true}))
	undone := must(memory.Undo(ctx, &pb.UndoRequest{UndoToken: tagged.UndoToken}))
	must(memory.CreateSession(ctx, &pb.CreateSessionRequest{SessionId: "a", Pattern: pb.Pattern_PATTERN_VECTOR_RETRIEVAL}))
	must(memory.AppendMessages(ctx, &pb.AppendMessagesRequest{SessionId: "a", Messages: []*pb.ChatMessage{said("hello")}}))
	must(memory.CreateSession(ctx, &pb.CreateSessionRequest{SessionId: "b", Pattern: pb.Pattern_PATTERN_STRUCTURED_EPISODIC}))
	must(memory.RecordEpisode(ctx, &pb.RecordEpisodeRequest{SessionId: "b", Episode: &pb.Episode{Action: "restart"}}))
	matches := must(memory.QuerySession(ctx, &pb.QuerySessionRequest{SessionId: "a", Query: "hello"})).Matches
	episodes := must(memory.RecallEpisodes(ctx, &pb.RecallEpisodesRequest{SessionId: "b"})).Episodes
	days := &pb.DecayPolicy{EvictAfterDays: proto.Float64(0), HistoryDays: proto.Float64(7)}
	must(memory.SetPolicy(ctx, &pb.SetPolicyRequest{Policy: days}))
	progress := must(memsvc.Collect(memory.Consolidate(ctx, &pb.ConsolidateRequest{Namespace: "empty"})))
	return map[string]any{
		"both_true":  failure(memory.Update(ctx, &pb.UpdateRequest{Id: id, Pinned: proto.Bool(true), BothTrue: []string{"absent"}})),
		"policy":     must(memory.GetPolicy(ctx, &pb.GetPolicyRequest{})).Effective.GetHistoryDays(),
		"remaining":  progress[len(progress)-1].Remaining,
		"compacted":  failure(memory.Compact(ctx, &pb.CompactRequest{})),
		"updated":    []any{len(kept.Tags), len(cleared.Tags), cleared.Pinned},
		"stale_etag": failure(memory.Update(ctx, &pb.UpdateRequest{Id: id, Pinned: proto.Bool(false), Etag: kept.Etag})),
		"split":      split.Split.Text,
		"undone":     []int{len(undone.Ids), len(must(memory.Get(ctx, &pb.GetRequest{Id: id, Timeline: true})).Timeline)},
		"rights":     must(memory.Describe(ctx, nil)).ApiKey.Rights.String(),
		"listed":     each(must(memsvc.Collect(memory.List(ctx, &pb.ListRequest{PageSize: 1}))), (*pb.Memory).GetText),
		"namespaces": must(memsvc.Collect(memory.ListNamespaces(ctx, &pb.ListNamespacesRequest{Namespace: job.Namespace}))),
		"evicted":    must(memory.Decay(ctx, &pb.DecayRequest{DryRun: true})).Evicted,
		"found":      []string{matches[0].Message.Content, episodes[0].Action},
		"sessions":   len(must(memsvc.Collect(memory.ListSessions(ctx, &pb.ListSessionsRequest{PageSize: 1})))),
		"deleted":    must(memory.DeleteSession(ctx, &pb.DeleteSessionRequest{SessionId: "a"})).Deleted,
	}
}

func copyAll() any {
	target, items := &pb.ImportRequest{Namespace: "copy-" + job.Namespace}, memory.Export(ctx, nil)
	return []int32{must(memory.Import(ctx, target, items)).Imported, must(memory.Import(ctx, target, items)).Skipped}
}

func write() any {
	return failure(store(slices.Repeat([]string{job.Text}, max(job.Copies, 1))...))
}

func recall() any {
	return failure(memsvc.Collect(memory.Recall(ctx, &pb.RecallRequest{Query: "fact"})))
}

func abort() any {
	aborted, cancel := context.WithCancel(ctx)
	defer cancel()
	var midway string
	for found, err := range memory.Recall(aborted, &pb.RecallRequest{Query: "fact"}) {
		midway = failure(found, err)
		cancel()
	}
	must(memory.Stats(ctx, nil))
	return []string{midway, failure(memory.Stats(aborted, nil))}
}

func prefix() any {
	empty := failure(memory.Forget(ctx, &pb.ForgetRequest{NamespacePrefix: proto.String(""), All: true}))
	reply := must(memory.Forget(ctx, &pb.ForgetRequest{NamespacePrefix: &job.Text, All: true}))
	return []any{strings.Fields(empty)[0], reply.Namespaces}
}

func described() any {
	refusal := failure(memory.Forget(ctx, &pb.ForgetRequest{Query: &job.Text}))
	reply := must(memory.Forget(ctx, &pb.ForgetRequest{Query: &job.Text, DryRun: true}))
	return []any{refusal, each(reply.Matches, (*pb.ForgetMatch).GetText)}
}

func watch() any {
	var seen []string
	request := &pb.WatchRequest{StartRevision: 1, ChangeTypes: []pb.ChangeType{pb.ChangeType_CHANGE_TYPE_STORED}}
	for event, err := range memory.Watch(ctx, request) {
		if seen = append(seen, must(event, err).Memory.Key); len(seen) == job.Copies {
			break
		}
	}
	stop := func(ctx context.Context, start int64, first func()) (last string) {
		for event, err := range memory.Watch(ctx, &pb.WatchRequest{StartRevision: start}) {
			last = failure(event, err)
			first()
		}
		return last
	}
	aborted, cancel := context.WithCancel(ctx)
	defer cancel()
	results := []any{seen, stop(ctx, 1_000_000, func() {}), stop(aborted, 1, cancel)}
	stop(ctx, 1, func() { memory.Close() })
	return append(results, "closed")
}

func keys() any {
	request := &pb.CreateApiKeyRequest{Namespaces: []string{job.Namespace}, Rights: pb.Rights_RIGHTS_READ, Name: "bot"}
	made := must(memory.CreateApiKey(ctx, request))
	options.APIKey = made.Secret
	holder := must(memsvc.Connect(options))
	names := each(must(memsvc.Collect(memory.ListApiKeys(ctx, &pb.ListApiKeysRequest{PageSize: 1}))), (*pb.ApiKey).GetName)
	slices.Sort(names)
	return []any{
		failure(holder.Stats(ctx, nil)),
		names,
		must(memory.RevokeApiKey(ctx, &pb.RevokeApiKeyRequest{Key: made.ApiKey.Id})).Name,
		failure(holder.Stats(ctx, nil)),
	}
}

func emptyFilters() any {
	requests := []*pb.ForgetRequest{
		{Ids: []string{}}, {Tags: []string{}}, {Keys: []string{}},
		{Metadata: map[string]string{}}, {SessionId: proto.String("")},
		{AllTags: []string{}}, {ExcludeTags: []string{}},
		{KeyPrefix: proto.String("")}, {MetadataRanges: map[string]*pb.Range{}},
		{Kinds: []pb.Kind{}}, {Kinds: []pb.Kind{pb.Kind(pb.Kind_value["rules"])}},
	}
	return each(requests, func(request *pb.ForgetRequest) string {
		request.Source = proto.String("ann")
		return failure(memory.Forget(ctx, request))
	})
}

func brief() any {
	var stats pb.RecallStats
	briefed := must(memsvc.Collect(memory.BriefWithStats(ctx, nil, &stats)))
	return []any{each(briefed, (*pb.Memory).GetText), stats.Returned}
}

func texts(found iter.Seq2[*pb.Memory, error]) []string {
	return slices.Sorted(slices.Values(each(must(memsvc.Collect(found)), (*pb.Memory).GetText)))
}

// with is the request, with the fields of a filter in JSON.
func with[Request proto.Message](request Request, filter string) Request {
	fields := request.ProtoReflect().New().Interface()
	must(0, protojson.Unmarshal([]byte(filter), fields))
	proto.Merge(request, fields)
	return request
}

func filters() any {
	seen := map[string]any{}
	for name, filter := range map[string]string{
		"all_tags":     `{"all_tags": ["x", "y"]}`,
		"exclude_tags": `{"exclude_tags": ["y"]}`,
		"key_prefix":   `{"key_prefix": "food/"}`,
		"unpinned":     `{"pinned": false}`,
		"kinds":        `{"kinds": ["KIND_FIX"]}`,
		"range":        `{"metadata_ranges": {"n": {"gt": "2"}}}`,
		"captured":     `{"captured": true}`,
		"not_captured": `{"captured": false}`,
	} {
		seen[name] = []any{
			texts(memory.List(ctx, with(&pb.ListRequest{}, filter))),
			texts(memory.Brief(ctx, with(&pb.BriefRequest{}, filter))),
			texts(memory.Recall(ctx, with(&pb.RecallRequest{Query: "things"}, filter))),
			must(memory.Forget(ctx, with(&pb.ForgetRequest{DryRun: true}, filter))).Removed,
		}
	}
	return seen
}

func converse() any {
	asWritten := func(message *pb.ChatMessage) json.RawMessage { return []byte(message.Original) }
	must(memory.CreateSession(ctx, &pb.CreateSessionRequest{SessionId: "chat"}))
	must(memory.AppendMessages(ctx, &pb.AppendMessagesRequest{
		SessionId: "chat",
		Messages: each(job.Conversation, func(message json.RawMessage) *pb.ChatMessage {
			return &pb.ChatMessage{Original: string(message)}
		}),
	}))
	view := must(memory.ViewSession(ctx, &pb.ViewSessionRequest{SessionId: "chat"}))
	var popped []*pb.ChatMessage
	pop := &pb.PopMessageRequest{SessionId: "chat"}
	for last := must(memory.PopMessage(ctx, pop)); last != nil; last = must(memory.PopMessage(ctx, pop)) {
		popped = append(popped, last)
	}
	request := &pb.RememberRequest{
		SessionId: "talk",
		Messages: each(job.Conversation, func(message json.RawMessage) *pb.ConversationMessage {
			return &pb.ConversationMessage{Original: string(message)}
		}),
	}
	must(memory.Remember(ctx, request))
	undone := must(memory.Rewind(ctx, &pb.RewindRequest{SessionId: "talk", Messages: request.Messages}))
	first, second := must(memory.Remember(ctx, request)), must(memory.Remember(ctx, request))
	return map[string]any{
		"viewed":     each(view.Messages, asWritten),
		"popped":     each(popped, asWritten),
		"rewound":    undone.Rewound,
		"remembered": []int32{first.Stored, second.Stored, second.Skipped},
	}
}
