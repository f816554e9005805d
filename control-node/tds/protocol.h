/* protocol.h: the numbers of TDS, as [MS-TDS] gives them, and what a client and we agreed on at login. */
#pragma once
#include "common/base/base.h"

typedef enum {
    PACKET_BATCH = 0x01,
    PACKET_RPC = 0x03,
    PACKET_REPLY = 0x04,
    PACKET_ATTENTION = 0x06,
    PACKET_BULK = 0x07,
    PACKET_TRANSACTION = 0x0E,
    PACKET_LOGIN = 0x10,
    PACKET_PRELOGIN = 0x12,
} PacketType;

enum { STATUS_LAST = 0x01, STATUS_IGNORE = 0x02, STATUS_RESET = 0x08, STATUS_RESET_KEEP_TRANSACTION = 0x10 };

enum { PACKET_HEADER_BYTES = 8, PACKET_LEAST_BYTES = 512, PACKET_DEFAULT_BYTES = 4096, PACKET_MOST_BYTES = 32767 };

enum {
    TDS_7_2 = 0x72090002,
    TDS_7_3A = 0x730A0003, /* adds the date and time types */
    TDS_7_3B = 0x730B0003, /* adds rows with a bitmap of NULLs */
    TDS_7_4 = 0x74000004,
    TDS_8_0 = 0x08000000, /* 7.4 inside TLS from the first byte */
};

typedef enum { ENCRYPT_LOGIN = 0, ENCRYPT_ALL = 1, ENCRYPT_NOTHING = 2, ENCRYPT_REQUIRED = 3 } Encryption;

enum { PRELOGIN_VERSION, PRELOGIN_ENCRYPTION, PRELOGIN_INSTANCE, PRELOGIN_THREAD, PRELOGIN_MARS };
enum { FEATURE_UTF8 = 0x0A };
enum { LIST_END = 0xFF }; /* ends prelogin options and features */

typedef enum {
    TOKEN_RETURN_STATUS = 0x79,
    TOKEN_COLUMNS = 0x81,
    TOKEN_ERROR = 0xAA,
    TOKEN_INFO = 0xAB,
    TOKEN_RETURN_VALUE = 0xAC,
    TOKEN_LOGIN_ACK = 0xAD,
    TOKEN_FEATURE_ACK = 0xAE,
    TOKEN_ROW = 0xD1,
    TOKEN_BITMAP_ROW = 0xD2,
    TOKEN_ENVIRONMENT = 0xE3,
    TOKEN_DONE = 0xFD,
    TOKEN_DONE_PROCEDURE = 0xFE,
    TOKEN_DONE_IN_PROCEDURE = 0xFF,
} TdsToken;

enum { DONE_MORE = 0x01, DONE_ERROR = 0x02, DONE_COUNT = 0x10, DONE_ATTENTION = 0x20 };

typedef enum {
    CHANGE_DATABASE = 1,
    CHANGE_LANGUAGE = 2,
    CHANGE_PACKET_SIZE = 4,
    CHANGE_COLLATION = 7,
    CHANGE_BEGIN = 8,
    CHANGE_COMMIT = 9,
    CHANGE_ROLLBACK = 10,
    CHANGE_RESET = 18,
} EnvironmentChange;

typedef enum {
    WIRE_NULL = 0x1F,
    WIRE_IMAGE = 0x22,
    WIRE_TEXT = 0x23,
    WIRE_GUID = 0x24,
    WIRE_INTEGER_OR_NULL = 0x26,
    WIRE_DATE = 0x28,
    WIRE_TIME = 0x29,
    WIRE_DATETIME2 = 0x2A,
    WIRE_DATETIMEOFFSET = 0x2B,
    WIRE_TINYINT = 0x30,
    WIRE_BIT = 0x32,
    WIRE_SMALLINT = 0x34,
    WIRE_INT = 0x38,
    WIRE_SMALLDATETIME = 0x3A,
    WIRE_REAL = 0x3B,
    WIRE_MONEY = 0x3C,
    WIRE_DATETIME = 0x3D,
    WIRE_FLOAT = 0x3E,
    WIRE_VARIANT = 0x62,
    WIRE_NTEXT = 0x63,
    WIRE_BIT_OR_NULL = 0x68,
    WIRE_DECIMAL = 0x6A,
    WIRE_NUMERIC = 0x6C,
    WIRE_FLOAT_OR_NULL = 0x6D,
    WIRE_MONEY_OR_NULL = 0x6E,
    WIRE_DATETIME_OR_NULL = 0x6F,
    WIRE_SMALLMONEY = 0x7A,
    WIRE_BIGINT = 0x7F,
    WIRE_VARBINARY = 0xA5,
    WIRE_VARCHAR = 0xA7,
    WIRE_BINARY = 0xAD,
    WIRE_CHAR = 0xAF,
    WIRE_NVARCHAR = 0xE7,
    WIRE_NCHAR = 0xEF,
    WIRE_USER_DEFINED = 0xF0,
    WIRE_XML = 0xF1,
    WIRE_TABLE = 0xF3,
} WireType;

typedef struct {
    uint32_t version;      /* TDS_7_2 to TDS_7_4 */
    bool utf8;             /* varchar may travel as it is stored */
    bool variants_as_text; /* for our shell, whose DB-Library cannot tell the type inside a sql_variant */
} Dialect;
