// Command relabel filters a signal over gRPC, relabels a channel half-way, and prints the reset.
package main

//go:generate go build -o bin/ google.golang.org/protobuf/cmd/protoc-gen-go google.golang.org/grpc/cmd/protoc-gen-go-grpc
//go:generate protoc -I../../../proto --plugin=bin/protoc-gen-go --plugin=bin/protoc-gen-go-grpc --go_out=module=axdsp:. --go-grpc_out=module=axdsp:. axdsp/v1/array.proto axdsp/v1/pipeline.proto axdsp/v1/service.proto

import (
	"context"
	"encoding/binary"
	"fmt"
	"log"
	"math"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	pb "axdsp/gen/axdsp/v1"
)

const (
	chunks   = 6
	rows     = 50
	channels = 4
	rate     = 1000.0
)

// sawtooth makes one chunk of the signal.
func sawtooth(index int) *pb.AxisArray {
	var samples []byte
	for i := range rows * channels {
		value := float32((index*rows + i/channels) * (i%channels + 1) % 32)
		samples = binary.LittleEndian.AppendUint32(samples, math.Float32bits(value))
	}
	labels := []string{"Fz", "C3", "Cz", "C4"}
	if index >= chunks/2 {
		labels[3] = "Pz"
	}
	clock := &pb.LinearAxis{Gain: 1 / rate, Offset: float64(index*rows) / rate}
	names := &pb.CoordinateAxis{Columns: []*pb.Column{{Texts: labels}}}
	return &pb.AxisArray{
		Layout: &pb.Layout{
			Key:      "eeg",
			Dims:     []string{"time", "ch"},
			Shape:    []uint64{rows, channels},
			Dtype:    pb.DType_D_TYPE_FLOAT32,
			ChunkDim: "time",
			Axes: []*pb.Axis{
				{Name: "time", Unit: "s", Kind: &pb.Axis_Linear{Linear: clock}},
				{Name: "ch", Kind: &pb.Axis_Coordinate{Coordinate: names}},
			},
		},
		Payload: &pb.AxisArray_Dense{Dense: samples},
	}
}

// call makes one round trip. On a stream, a refusal is a field of the reply.
func call(stream pb.SignalService_StreamClient, request *pb.StreamRequest) (*pb.StreamResponse, error) {
	_ = stream.Send(request) // If this fails, Recv gives the reason.
	response, err := stream.Recv()
	if refusal := response.GetError(); refusal != nil {
		return nil, status.Error(codes.Code(refusal.Code), refusal.Message)
	}
	return response, err
}

func report(index int, reply *pb.ProcessResponse) {
	filtered := reply.Outputs[0].Chunks[0].GetDense()
	last := math.Float32frombits(binary.LittleEndian.Uint32(filtered[len(filtered)-4:]))
	fmt.Printf("chunk %d: layout %016x, last value %.5f\n", index, reply.Metadata.LayoutHash, last)
	for _, reset := range reply.Metadata.Resets {
		reason := strings.ToLower(strings.TrimPrefix(reset.Reason.String(), "RESET_REASON_"))
		fmt.Printf("  %s reset (%s): %s\n", reset.Stage, reason, reset.Detail)
	}
}

func run(ctx context.Context, address string) error {
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer connection.Close()
	stream, err := pb.NewSignalServiceClient(connection).Stream(ctx, grpc.MaxCallRecvMsgSize(16<<20))
	if err != nil {
		return err
	}

	pipeline := &pb.Pipeline{Text: "butterworth_filter(order=4, cutoff=50)"}
	open := &pb.OpenRequest{Kind: &pb.OpenRequest_Pipeline{Pipeline: pipeline}}
	response, err := call(stream, &pb.StreamRequest{Request: &pb.StreamRequest_Open{Open: open}})
	if err != nil {
		return err
	}
	session := response.GetOpen().GetSessionId()

	for index := range chunks {
		header := &pb.Header{SessionId: session, Sequence: uint64(index + 1), Acknowledged: uint64(index)}
		process := &pb.ProcessRequest{Header: header, Chunk: sawtooth(index)}
		response, err := call(stream, &pb.StreamRequest{Request: &pb.StreamRequest_Process{Process: process}})
		if err != nil {
			return err
		}
		report(index, response.GetProcess())
	}

	end := &pb.CloseSessionRequest{Header: &pb.Header{SessionId: session}}
	_, err = call(stream, &pb.StreamRequest{Request: &pb.StreamRequest_Close{Close: end}})
	return err
}

func main() {
	address := "127.0.0.1:7420"
	if len(os.Args) > 1 {
		address = os.Args[1]
	}
	if err := run(context.Background(), address); err != nil {
		log.Fatal(err)
	}
}
