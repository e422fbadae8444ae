"""The protocol, written once as coroutines for both the blocking and the asyncio client."""
