"""A client for axdsp, a service for real-time signal processing."""
