package io.axdsp.example;

import com.google.protobuf.ByteString;
import io.axdsp.v1.Axis;
import io.axdsp.v1.AxisArray;
import io.axdsp.v1.CloseSessionRequest;
import io.axdsp.v1.Column;
import io.axdsp.v1.CoordinateAxis;
import io.axdsp.v1.DType;
import io.axdsp.v1.Header;
import io.axdsp.v1.Layout;
import io.axdsp.v1.LinearAxis;
import io.axdsp.v1.OpenRequest;
import io.axdsp.v1.Pipeline;
import io.axdsp.v1.ProcessRequest;
import io.axdsp.v1.ProcessResponse;
import io.axdsp.v1.SignalServiceGrpc;
import io.axdsp.v1.StreamRequest;
import io.axdsp.v1.StreamResponse;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.stub.BlockingClientCall;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Locale;

/** Filters a signal over gRPC, relabels a channel half-way, and prints the reset. */
public final class Relabel {
  private static final int CHUNKS = 6;
  private static final int ROWS = 50;
  private static final int CHANNELS = 4;
  private static final double RATE = 1000;

  private final BlockingClientCall<StreamRequest, StreamResponse> stream;

  private Relabel(BlockingClientCall<StreamRequest, StreamResponse> stream) {
    this.stream = stream;
  }

  /** The one argument is the server's HOST:PORT. */
  public static void main(String[] args) throws InterruptedException, StatusException {
    var address = args.length > 0 ? args[0] : "127.0.0.1:7420";
    var channel = Grpc.newChannelBuilder(address, InsecureChannelCredentials.create()).build();
    try {
      var stub = SignalServiceGrpc.newBlockingV2Stub(channel).withMaxInboundMessageSize(16 << 20);
      new Relabel(stub.stream()).run();
    } finally {
      channel.shutdownNow();
    }
  }

  private void run() throws InterruptedException, StatusException {
    var pipeline = Pipeline.newBuilder().setText("butterworth_filter(order=4, cutoff=50)");
    var open = OpenRequest.newBuilder().setPipeline(pipeline);
    var opened = call(StreamRequest.newBuilder().setOpen(open)).getOpen();
    var session = Header.newBuilder().setSessionId(opened.getSessionId()).build();
    for (int index = 0; index < CHUNKS; index++) {
      var header = session.toBuilder().setSequence(index + 1).setAcknowledged(index);
      var process = ProcessRequest.newBuilder().setHeader(header).setChunk(sawtooth(index));
      report(index, call(StreamRequest.newBuilder().setProcess(process)).getProcess());
    }
    call(StreamRequest.newBuilder().setClose(CloseSessionRequest.newBuilder().setHeader(session)));
  }

  /** One round trip. On a stream, a refusal is a field of the reply. */
  private StreamResponse call(StreamRequest.Builder request)
      throws InterruptedException, StatusException {
    stream.write(request.build());
    var response = stream.read();
    if (response == null) {
      throw Status.UNAVAILABLE.withDescription("the server ended the call").asException();
    }
    if (response.hasError()) {
      var error = response.getError();
      throw Status.fromCodeValue(error.getCode()).withDescription(error.getMessage()).asException();
    }
    return response;
  }

  /** One chunk of the signal. */
  private static AxisArray sawtooth(int index) {
    var samples = ByteBuffer.allocate(Float.BYTES * ROWS * CHANNELS).order(ByteOrder.LITTLE_ENDIAN);
    for (int i = 0; i < ROWS * CHANNELS; i++) {
      samples.putFloat((index * ROWS + i / CHANNELS) * (i % CHANNELS + 1) % 32);
    }
    var labels = List.of("Fz", "C3", "Cz", index < CHUNKS / 2 ? "C4" : "Pz");
    var names = CoordinateAxis.newBuilder().addColumns(Column.newBuilder().addAllTexts(labels));
    var clock = LinearAxis.newBuilder().setGain(1 / RATE).setOffset(index * ROWS / RATE);
    var layout =
        Layout.newBuilder()
            .setKey("eeg")
            .addAllDims(List.of("time", "ch"))
            .addShape(ROWS)
            .addShape(CHANNELS)
            .setDtype(DType.D_TYPE_FLOAT32)
            .setChunkDim("time")
            .addAxes(Axis.newBuilder().setName("time").setUnit("s").setLinear(clock))
            .addAxes(Axis.newBuilder().setName("ch").setCoordinate(names));
    var dense = ByteString.copyFrom(samples.array());
    return AxisArray.newBuilder().setLayout(layout).setDense(dense).build();
  }

  private static void report(int index, ProcessResponse reply) {
    var filtered = reply.getOutputs(0).getChunks(0).getDense().asReadOnlyByteBuffer();
    float last = filtered.order(ByteOrder.LITTLE_ENDIAN).getFloat(filtered.limit() - Float.BYTES);
    long hash = reply.getMetadata().getLayoutHash();
    System.out.printf(Locale.ROOT, "chunk %d: layout %016x, last value %.5f%n", index, hash, last);
    for (var reset : reply.getMetadata().getResetsList()) {
      var reason = reset.getReason().name().replace("RESET_REASON_", "").toLowerCase(Locale.ROOT);
      System.out.printf("  %s reset (%s): %s%n", reset.getStage(), reason, reset.getDetail());
    }
  }
}
