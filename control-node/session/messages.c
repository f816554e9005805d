/* messages.c: see messages.h. */
#include "control-node/session/messages.h"

#include "common/types/format.h"
#include "common/types/text.h"
#include "control-node/session/interpreter.h"
#include "control-node/session/scalars.h"

enum {
    FIRST_RAISABLE = 13000,
    USER_ERROR = 50000,
    LONGEST_MESSAGE = 2047,
    LONGEST_PRINT = 8000,
    MOST_SEVERITY = 25,
    FATAL_SEVERITY = 20
};

static Text first_characters(Text text, size_t count) { return text_prefix(type_of(TYPE_VARCHAR), text, count); }

/* As much of `text` as an Error holds, ending at a line's end if it has one, and otherwise at a character's. */
static Text take_piece(Text *text) {
    size_t size = text->size, room = sizeof(Error){0}.message - 1, skipped = 0;
    if (size > room) {
        const char *line_end = memrchr(text->data, '\n', room);
        skipped = line_end != NULL;
        size = line_end ? (size_t)(line_end - text->data) : room;
        while (!line_end && size > room - 3 && (text->data[size] & 0xC0) == 0x80)
            size--;
    }
    Text piece = {text->data, size};
    *text = (Text){text->data + size + skipped, text->size - size - skipped};
    return piece;
}

static void send_notice(Frame *frame, Error notice, Text text) {
    notice.line = frame->instruction ? frame->instruction->line : 1;
    do {
        Text piece = take_piece(&text);
        memcpy(notice.message, piece.data, piece.size);
        notice.message[piece.size] = '\0';
        frame->session->reply->message(frame->session->reply, &notice, frame->name);
    } while (text.size);
}

void frame_inform(Frame *frame, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    send_notice(frame, (Error){.state = 1}, text_of(text));
}

bool run_print(Frame *frame, const AstStatement *statement, Error *error) {
    Typed value;
    if (!frame_evaluate(frame, statement->args.items[0], &value, error))
        return false;
    Value text = value.value;
    if (type_is_binary(value.type))
        text = string_value(value_display(&frame->scratch, value.type, value.value));
    else if (!frame_convert(frame, &frame->scratch, value, unicode_type(frame->session, LENGTH_MAX), &text, error))
        return false;
    send_notice(frame, (Error){.state = 1},
                value.value.is_null ? TEXT("") : first_characters(text.text, LONGEST_PRINT));
    frame->session->row_count = 0;
    return true;
}

typedef struct {
    const char *at, *end;
    const Typed *args;
    uint32_t count, used;
    GString *out;
    Error *error;
} Formatter;

typedef struct {
    char flags[8];
    int width, precision; /* -1 if left out */
    char conversion;
} Specification;

static Typed next_argument(Formatter *f) {
    return f->used++ < f->count ? f->args[f->used - 1] : (Typed){.value = NULL_VALUE};
}

static bool at_one_of(const Formatter *f, const char *characters) {
    return f->at < f->end && *f->at && strchr(characters, *f->at);
}

static int read_size(Formatter *f) {
    if (at_one_of(f, "*")) {
        f->at++;
        Typed size = next_argument(f);
        return size.value.is_null || !type_is_integer(size.type) ? -1
                                                                 : (int)CLAMP(size.value.integer, -1, LONGEST_MESSAGE);
    }
    int size = -1;
    for (; at_one_of(f, "0123456789"); f->at++)
        size = MIN(MAX(size, 0) * 10 + (*f->at - '0'), LONGEST_MESSAGE);
    return size;
}

static bool read_specification(Formatter *f, Specification *spec) {
    *spec = (Specification){.precision = -1};
    for (; at_one_of(f, "-+ 0#"); f->at++)
        if (!strchr(spec->flags, *f->at))
            spec->flags[strlen(spec->flags)] = *f->at;
    spec->width = read_size(f);
    if (at_one_of(f, ".")) {
        f->at++;
        spec->precision = read_size(f);
    }
    if (f->end - f->at > 3 && memcmp(f->at, "I64", 3) == 0)
        f->at += 3;
    else if (at_one_of(f, "hl"))
        f->at++;
    if (!at_one_of(f, "diouxXs"))
        return error_set(f->error, ERR_BAD_MESSAGE_FORMAT,
                         "A %% in the message starts no specification. Write %%%% for one.");
    spec->conversion = *f->at++;
    return true;
}

static void put_padded(Formatter *f, const Specification *spec, Text text) {
    if (spec->precision >= 0)
        text = first_characters(text, spec->precision);
    int padding =
        MAX(0, spec->width - (int)text_length(type_of(TYPE_VARCHAR), first_characters(text, LONGEST_MESSAGE)));
    bool left = strchr(spec->flags, '-');
    g_string_append_printf(f->out, "%*s", left ? 0 : padding, "");
    g_string_append_len(f->out, text.data, (gssize)text.size);
    g_string_append_printf(f->out, "%*s", left ? padding : 0, "");
}

static bool put_argument(Formatter *f, const Specification *spec) {
    Typed argument = next_argument(f);
    if (argument.value.is_null) {
        g_string_append(f->out, "(null)");
    } else if (spec->conversion == 's' && type_is_text(argument.type)) {
        put_padded(f, spec, argument.value.text);
    } else if (spec->conversion != 's' && type_is_integer(argument.type)) {
        long long number = argument.value.integer;
        if (argument.type.id != TYPE_BIGINT && !strchr("di", spec->conversion))
            number = (uint32_t)number;
        g_autofree char *format = g_strdup_printf("%%%s*.*ll%c", spec->flags, spec->conversion);
        g_string_append_printf(f->out, format, MAX(spec->width, 0), spec->precision, number);
    } else {
        return error_set(f->error, ERR_MESSAGE_ARGUMENT_MISMATCH,
                         "Argument %u of the message is %s, which %%%c cannot show.", f->used,
                         type_name(argument.type.id), spec->conversion);
    }
    return true;
}

const char *message_format(Arena *arena, Text format, const Typed *args, uint32_t count, Error *error) {
    g_autoptr(GString) out = g_string_new("");
    Formatter f = {format.data, format.data + format.size, args, count, .out = out, .error = error};
    while (f.at < f.end && out->len <= 4 * LONGEST_MESSAGE) {
        Specification spec;
        char next = *f.at++;
        if (next != '%' || at_one_of(&f, "%")) {
            g_string_append_c(out, next);
            f.at += next == '%';
        } else if (!read_specification(&f, &spec) || !put_argument(&f, &spec)) {
            return NULL;
        }
    }
    return arena_string(arena, first_characters((Text){out->str, out->len}, LONGEST_MESSAGE));
}

static void set_text(Error *error, Text text) {
    size_t size = MIN(text.size, sizeof error->message - 1);
    while (size && size < text.size && (text.data[size] & 0xC0) == 0x80)
        size--;
    memcpy(error->message, text.data, size);
    error->message[size] = '\0';
}

static bool read_integer(Frame *frame, const AstExpr *expr, int32_t *integer, Error *error) {
    Value value;
    if (!frame_evaluate_as(frame, expr, type_of(TYPE_INT), &value, error))
        return false;
    *integer = value.is_null ? 0 : (int32_t)value.integer;
    return true;
}

static const char *compose_message(Frame *frame, AstExprs exprs, Error *error) {
    Typed *args = RAW_ARRAY(&frame->scratch, Typed, exprs.count);
    for (uint32_t i = 0; i < exprs.count; i++) {
        if (!frame_evaluate(frame, exprs.items[i], &args[i], error))
            return NULL;
        Type type = args[i].type;
        if (i > 2 && type.id != TYPE_NULL && !type_is_integer(type) && type_rep(type) != REP_TEXT) {
            error_set(error, ERR_MESSAGE_ARGUMENT_TYPE, "RAISERROR cannot show argument %u, which is %s.", i + 1,
                      type_name(type.id));
            return NULL;
        }
    }
    if (args[0].value.is_null)
        return "";
    if (type_is_text(args[0].type))
        return message_format(&frame->scratch, args[0].value.text, args + 3, exprs.count - 3, error);
    bool is_reserved = type_is_integer(args[0].type) &&
                       (args[0].value.integer < FIRST_RAISABLE || args[0].value.integer == USER_ERROR);
    error_set(error, is_reserved ? ERR_BAD_MESSAGE_NUMBER : ERR_NO_SUCH_MESSAGE,
              "There is no stored message number %s. Give RAISERROR the text.",
              value_display(&frame->scratch, args[0].type, args[0].value));
    return NULL;
}

bool run_raiserror(Frame *frame, const AstStatement *statement, Error *error) {
    const char *text = compose_message(frame, statement->args, error);
    int32_t severity, state;
    if (!text || !read_integer(frame, statement->args.items[1], &severity, error) ||
        !read_integer(frame, statement->args.items[2], &state, error))
        return false;
    if (severity > 18 && !ast_option(statement->options, "LOG"))
        return error_set(error, ERR_SEVERITY_NEEDS_LOG, "RAISERROR with a severity above 18 needs WITH LOG.");
    Error raised = {USER_ERROR, CLAMP(severity, 0, MOST_SEVERITY), state < 0 ? 1 : state & 0xFF};
    if (raised.severity > 10) {
        set_text(&raised, text_of(text));
        frame_raise(frame, &raised, frame->name, severity >= FATAL_SEVERITY ? STOPS_TRANSACTION : STOPS_NOTHING);
        return true;
    }
    raised.severity %= 10;
    send_notice(frame, raised, text_of(text));
    if (ast_option(statement->options, "NOWAIT") && frame->session->reply->flush)
        frame->session->reply->flush(frame->session->reply);
    frame->session->row_count = 0;
    frame->keeps_error = ast_option(statement->options, "SETERROR");
    if (frame->keeps_error)
        frame->session->last_error = USER_ERROR;
    return true;
}

bool run_throw(Frame *frame, const AstStatement *statement, Error *error) {
    if (!statement->args.count) {
        const Fault *caught = frame_caught(frame);
        frame_raise(frame, &caught->error, caught->procedure, STOPS_BATCH);
        return true;
    }
    int32_t number, state;
    const char *text;
    if (!read_integer(frame, statement->args.items[0], &number, error) ||
        !frame_evaluate_string(frame, statement->args.items[1], &text, error) ||
        !read_integer(frame, statement->args.items[2], &state, error))
        return false;
    if (number < USER_ERROR)
        return error_set(error, ERR_THROWN_NUMBER, "THROW takes a number from %d up, not %d.", USER_ERROR, number);
    if (state < 0 || state > UINT8_MAX)
        return error_set(error, ERR_SMALL_OVERFLOW, "THROW takes a state from 0 to 255, not %d.", state);
    Error thrown = {number, 16, state};
    set_text(&thrown, text_of(text));
    frame_raise(frame, &thrown, frame->name, STOPS_BATCH);
    return true;
}
