import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Metadata;
import io.grpc.stub.MetadataUtils;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import memsvc.v1.Entry;
import memsvc.v1.MemoryServiceGrpc;
import memsvc.v1.RecallRequest;
import memsvc.v1.StoreRequest;

/** Stores a fact and recalls it, with the stubs that Maven generates from proto/. */
public class Example {
  public static void main(String[] args) {
    var address = System.getenv().getOrDefault("MEMSVC_SERVER", "127.0.0.1:50051");
    var apiKey = System.getenv().getOrDefault("MEMSVC_API_KEY", "").strip();
    var headers = new Metadata();
    if (!apiKey.isEmpty()) {
      var name = Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);
      headers.put(name, "Bearer " + apiKey);
    }

    var channel =
        Grpc.newChannelBuilder(address, InsecureChannelCredentials.create())
            .keepAliveTime(30, TimeUnit.SECONDS) // finds a server that is frozen or cut off
            .keepAliveTimeout(10, TimeUnit.SECONDS)
            .build();
    try {
      var memory =
          MemoryServiceGrpc.newBlockingStub(channel)
              .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers))
              .withDeadlineAfter(2, TimeUnit.MINUTES);

      memory.store(
          StoreRequest.newBuilder()
              .setNamespace("team")
              .setRequestId(UUID.randomUUID().toString())
              .addEntries(Entry.newBuilder().setText("The auth service uses JWT with RS256"))
              .build());

      var question =
          RecallRequest.newBuilder()
              .setNamespace("team")
              .setQuery("How are tokens signed?")
              .setMaxTokens(200)
              .build();
      for (var replies = memory.recall(question); replies.hasNext(); ) {
        replies.next().getMemoriesList().forEach(found -> System.out.println(found.getText()));
      }
    } finally {
      channel.shutdownNow();
    }
  }
}
