// Filters a signal over gRPC, relabels a channel half-way, and prints the reset.
import { credentials, status } from "@grpc/grpc-js";
import { AxisArray, DType } from "../gen/axdsp/v1/array.js";
import {
  type DeepPartial,
  type ProcessResponse,
  ResetReason,
  SignalServiceClient,
  StreamRequest,
  type StreamResponse,
} from "../gen/axdsp/v1/service.js";

const CHUNKS = 6;
const ROWS = 50;
const CHANNELS = 4;
const RATE = 1000;

/** One chunk of the signal. */
function sawtooth(index: number): AxisArray {
  const samples = Buffer.alloc(4 * ROWS * CHANNELS);
  for (let i = 0; i < ROWS * CHANNELS; i++) {
    const row = index * ROWS + Math.floor(i / CHANNELS);
    samples.writeFloatLE((row * ((i % CHANNELS) + 1)) % 32, 4 * i);
  }
  const labels = ["Fz", "C3", "Cz", index < CHUNKS / 2 ? "C4" : "Pz"];
  const linear = { gain: 1 / RATE, offset: (index * ROWS) / RATE };
  return AxisArray.create({
    layout: {
      key: "eeg",
      dims: ["time", "ch"],
      shape: [BigInt(ROWS), BigInt(CHANNELS)],
      dtype: DType.D_TYPE_FLOAT32,
      chunkDim: "time",
      axes: [
        { name: "time", unit: "s", linear },
        { name: "ch", coordinate: { columns: [{ texts: labels }] } },
      ],
    },
    dense: samples,
  });
}

function report(index: number, reply?: ProcessResponse): void {
  const filtered = reply?.outputs[0].chunks[0].dense;
  const last = filtered?.readFloatLE(filtered.length - 4).toFixed(5);
  const hash = reply?.metadata?.layoutHash.toString(16).padStart(16, "0");
  console.log(`chunk ${index}: layout ${hash}, last value ${last}`);
  for (const { stage, reason, detail } of reply?.metadata?.resets ?? []) {
    const word = ResetReason[reason].replace("RESET_REASON_", "").toLowerCase();
    console.log(`  ${stage} reset (${word}): ${detail}`);
  }
}

const client = new SignalServiceClient(
  process.argv[2] ?? "127.0.0.1:7420",
  credentials.createInsecure(),
  { "grpc.max_receive_message_length": 16 << 20 },
);
const stream = client.stream();
const replies: AsyncIterator<StreamResponse> = stream[Symbol.asyncIterator]();

/** One round trip. On a stream, a refusal is a field of the reply. */
async function call(request: DeepPartial<StreamRequest>) {
  stream.write(StreamRequest.create(request));
  const reply = await replies.next();
  if (reply.done) throw new Error("the server ended the call");
  const { error } = reply.value;
  if (error) throw new Error(`${status[error.code]}: ${error.message}`);
  return reply.value;
}

try {
  const pipeline = { text: "butterworth_filter(order=4, cutoff=50)" };
  const sessionId = (await call({ open: { pipeline } })).open?.sessionId;
  for (let index = 0; index < CHUNKS; index++) {
    const acknowledged = BigInt(index);
    const header = { sessionId, sequence: acknowledged + 1n, acknowledged };
    const reply = await call({ process: { header, chunk: sawtooth(index) } });
    report(index, reply.process);
  }
  await call({ close: { header: { sessionId } } });
} finally {
  stream.end();
  client.close();
}
