// Command trips times gRPC round trips of 30 KB ("trips call ADDRESS"), and is the grpc-go echo server that
// axdsp is compared with ("trips serve"). It builds in the module of client/examples/go.
package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "axdsp/gen/axdsp/v1"
)

const (
	rows     = 30
	channels = 256
	warmUp   = 500
	trips    = 3000
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type echo struct {
	pb.UnimplementedSignalServiceServer
}

func (echo) Stream(stream pb.SignalService_StreamServer) error {
	for {
		request, err := stream.Recv()
		if err != nil {
			return nil
		}
		response := &pb.StreamResponse{}
		if process := request.GetProcess(); process != nil {
			outputs := []*pb.Output{{Name: "output", Chunks: []*pb.AxisArray{process.Chunk}}}
			response.Response = &pb.StreamResponse_Process{Process: &pb.ProcessResponse{Outputs: outputs}}
		}
		if err := stream.Send(response); err != nil {
			return err
		}
	}
}

// serve prints its address, and runs until standard input ends.
func serve() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	server := grpc.NewServer()
	pb.RegisterSignalServiceServer(server, echo{})
	fmt.Println(listener.Addr())
	go func() { check(server.Serve(listener)) }()
	_, err = io.Copy(io.Discard, os.Stdin)
	check(err)
}

// call writes the seconds of each round trip to standard output, as doubles.
func call(address string) {
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(err)
	stream, err := pb.NewSignalServiceClient(connection).Stream(context.Background())
	check(err)
	exchange := func(request *pb.StreamRequest) *pb.StreamResponse {
		check(stream.Send(request))
		response, err := stream.Recv()
		check(err)
		return response
	}

	open := &pb.OpenRequest{Kind: &pb.OpenRequest_Pipeline{Pipeline: &pb.Pipeline{}}}
	session := exchange(&pb.StreamRequest{Request: &pb.StreamRequest_Open{Open: open}}).GetOpen().GetSessionId()
	layout := &pb.Layout{Dims: []string{"time", "ch"}, Shape: []uint64{rows, channels}, Dtype: pb.DType_D_TYPE_FLOAT32}
	samples := make([]byte, 4*rows*channels)
	chunk := &pb.AxisArray{Layout: layout, Payload: &pb.AxisArray_Dense{Dense: samples}}

	var seconds []float64
	for index := range uint64(warmUp + trips) {
		header := &pb.Header{SessionId: session, Sequence: index + 1, Acknowledged: index}
		process := &pb.ProcessRequest{Header: header, Chunk: chunk}
		start := time.Now()
		response := exchange(&pb.StreamRequest{Request: &pb.StreamRequest_Process{Process: process}})
		seconds = append(seconds, time.Since(start).Seconds())
		if outputs := response.GetProcess().GetOutputs(); len(outputs) != 1 || len(outputs[0].Chunks[0].GetDense()) != len(samples) {
			log.Fatalf("the reply is no echo: %v", response.GetError())
		}
	}
	check(binary.Write(os.Stdout, binary.NativeEndian, seconds[warmUp:]))
}

func main() {
	switch {
	case len(os.Args) == 2 && os.Args[1] == "serve":
		serve()
	case len(os.Args) == 3 && os.Args[1] == "call":
		call(os.Args[2])
	default:
		log.Fatal("usage: trips serve | trips call ADDRESS")
	}
}
