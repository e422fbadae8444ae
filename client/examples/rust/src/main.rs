//! Filters a signal over gRPC, relabels a channel half-way, and prints the reset.

use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

#[allow(dead_code, clippy::large_enum_variant)] // Generated.
mod pb {
    tonic::include_proto!("axdsp.v1");
}
use pb::axis_array::Payload;
use pb::signal_service_client::SignalServiceClient;
use pb::stream_request::Request;
use pb::stream_response::Response;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const CHUNKS: u64 = 6;
const ROWS: u64 = 50;
const CHANNELS: u64 = 4;
const RATE: f64 = 1000.0;

struct Stream {
    requests: mpsc::Sender<pb::StreamRequest>,
    replies: tonic::Streaming<pb::StreamResponse>,
}

impl Stream {
    async fn connect(address: &str) -> Result<Self> {
        let client = SignalServiceClient::connect(format!("http://{address}")).await?;
        let (requests, outgoing) = mpsc::channel(1);
        let mut client = client.max_decoding_message_size(16 << 20);
        let replies = client.stream(ReceiverStream::new(outgoing)).await?.into_inner();
        Ok(Self { requests, replies })
    }

    /// One round trip. On a stream, a refusal is a field of the reply.
    async fn call(&mut self, request: Request) -> Result<Response> {
        let request = Some(request);
        self.requests.send(pb::StreamRequest { request }).await?;
        match self.replies.message().await?.and_then(|reply| reply.response) {
            Some(Response::Error(error)) => Err(error.message.into()),
            Some(response) => Ok(response),
            None => Err("the server ended the call".into()),
        }
    }
}

/// One chunk of the signal.
fn sawtooth(index: u64) -> pb::AxisArray {
    let samples = (0..ROWS * CHANNELS)
        .map(|i| ((index * ROWS + i / CHANNELS) * (i % CHANNELS + 1) % 32) as f32)
        .flat_map(f32::to_le_bytes);
    let labels = ["Fz", "C3", "Cz", if index < CHUNKS / 2 { "C4" } else { "Pz" }];
    let column = pb::Column { texts: labels.map(String::from).into(), ..Default::default() };
    let names = pb::CoordinateAxis { dims: vec![], columns: vec![column] };
    let clock = pb::LinearAxis { gain: 1.0 / RATE, offset: (index * ROWS) as f64 / RATE };
    let axis = |name: &str, unit: &str, kind| pb::Axis {
        name: name.into(),
        unit: unit.into(),
        kind: Some(kind),
    };
    let layout = pb::Layout {
        key: "eeg".into(),
        dims: vec!["time".into(), "ch".into()],
        shape: vec![ROWS, CHANNELS],
        dtype: pb::DType::Float32.into(),
        chunk_dim: "time".into(),
        axes: vec![
            axis("time", "s", pb::axis::Kind::Linear(clock)),
            axis("ch", "", pb::axis::Kind::Coordinate(names)),
        ],
        ..Default::default()
    };
    pb::AxisArray {
        layout: Some(layout),
        payload: Some(Payload::Dense(samples.collect())),
        ..Default::default()
    }
}

fn report(index: u64, reply: pb::ProcessResponse) -> Result<()> {
    let Some(Payload::Dense(filtered)) = &reply.outputs[0].chunks[0].payload else {
        return Err("the output is not dense".into());
    };
    let last = f32::from_le_bytes(*filtered.last_chunk().ok_or("the output is empty")?);
    let metadata = reply.metadata.unwrap_or_default();
    println!("chunk {index}: layout {:016x}, last value {last:.5}", metadata.layout_hash);
    for reset in metadata.resets {
        let reason = reset.reason().as_str_name().replace("RESET_REASON_", "").to_lowercase();
        println!("  {} reset ({reason}): {}", reset.stage, reset.detail);
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:7420".into());
    let mut stream = Stream::connect(&address).await?;

    let pipeline = pb::Pipeline {
        text: "butterworth_filter(order=4, cutoff=50)".into(),
        ..Default::default()
    };
    let open = pb::OpenRequest {
        kind: Some(pb::open_request::Kind::Pipeline(pipeline)),
        ..Default::default()
    };
    let Response::Open(opened) = stream.call(Request::Open(open)).await? else {
        return Err("unexpected reply".into());
    };
    let session = pb::Header { session_id: opened.session_id, ..Default::default() };

    for index in 0..CHUNKS {
        let header = pb::Header { sequence: index + 1, acknowledged: index, ..session.clone() };
        let process = pb::ProcessRequest {
            header: Some(header),
            chunk: Some(sawtooth(index)),
            ..Default::default()
        };
        let Response::Process(reply) = stream.call(Request::Process(process)).await? else {
            return Err("unexpected reply".into());
        };
        report(index, reply)?;
    }

    let header = Some(session);
    stream.call(Request::Close(pb::CloseSessionRequest { header })).await?;
    Ok(())
}
