"""Carries requests and replies as bytes, over nng or gRPC, blocking or under asyncio."""
