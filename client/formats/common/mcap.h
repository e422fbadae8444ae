/* The parts of MCAP that recordings of sessions use. docs/recording.md describes such a file.
 *
 * A record is an opcode, a 64-bit length and that many bytes. All numbers are little-endian. */
#ifndef AX_FORMATS_COMMON_MCAP_H
#define AX_FORMATS_COMMON_MCAP_H

#define AX_MCAP_MAGIC "\x89MCAP0\r\n"

/* A Metadata record of this name has the key "format", with the version of what is ours in the file. */
#define AX_MCAP_METADATA_NAME "axdsp"
#define AX_MCAP_FORMAT "1"

enum {
    AX_MCAP_MAGIC_BYTES = 8,
    AX_MCAP_RECORD_HEAD_BYTES = 9,
    AX_MCAP_MESSAGE_HEAD_BYTES = 22, /* channel, sequence and two times, before the data */
};

typedef enum {
    AX_MCAP_HEADER = 0x01,
    AX_MCAP_FOOTER = 0x02,
    AX_MCAP_SCHEMA = 0x03,
    AX_MCAP_CHANNEL = 0x04,
    AX_MCAP_MESSAGE = 0x05,
    AX_MCAP_CHUNK = 0x06,
    AX_MCAP_METADATA = 0x0C,
    AX_MCAP_DATA_END = 0x0F,
    AX_MCAP_PADDING = 0x80, /* of the private range, which readers skip */
} ax_mcap_opcode;

#endif
