/* window.c: ORDER BY lists, OVER, and the WINDOW clause. */
#include "control-node/parser/grammar.h"

enum { MOST_NAMED_WINDOWS = 256 };

AstOrders read_orders(Parser *p) {
    AstOrders orders = {0};
    if (!accept(p, "ORDER BY"))
        return orders;
    do {
        AstOrder order = {read_value(p)};
        order.descending = !accept(p, "ASC") && accept(p, "DESC");
        LIST_PUSH(p->arena, orders, order);
    } while (accept(p, ","));
    return orders;
}

static AstBound read_bound(Parser *p) {
    static const char *const fixed[] = {[AST_BOUND_UNBOUNDED_PRECEDING] = "UNBOUNDED PRECEDING",
                                        [AST_BOUND_CURRENT_ROW] = "CURRENT ROW",
                                        [AST_BOUND_UNBOUNDED_FOLLOWING] = "UNBOUNDED FOLLOWING"};
    int kind = ACCEPT_ONE_OF(p, fixed);
    if (kind >= 0)
        return (AstBound){kind};
    if (p->token->kind != TOKEN_INTEGER)
        fail_expecting(p, "a number of rows");
    int64_t offset = take_integer(p);
    if (accept(p, "PRECEDING"))
        return (AstBound){AST_BOUND_PRECEDING, offset};
    expect(p, "FOLLOWING");
    return (AstBound){AST_BOUND_FOLLOWING, offset};
}

static void read_frame(Parser *p, AstWindow *window) {
    window->frame = accept(p, "ROWS") ? AST_FRAME_ROWS : accept(p, "RANGE") ? AST_FRAME_RANGE : AST_FRAME_NONE;
    if (window->frame == AST_FRAME_NONE)
        return;
    bool between = accept(p, "BETWEEN");
    window->start = read_bound(p);
    if (between)
        expect(p, "AND");
    window->end = between ? read_bound(p) : (AstBound){AST_BOUND_CURRENT_ROW};
    if (window->start.kind > window->end.kind || window->start.kind == AST_BOUND_UNBOUNDED_FOLLOWING ||
        window->end.kind == AST_BOUND_UNBOUNDED_PRECEDING)
        FAIL(p, ERR_BACKWARD_FRAME, "The window frame ends before it starts.");
}

static void read_base_window(Parser *p, AstWindow *window) {
    NamedWindow use = {.window = window, .line = p->token->line};
    use.name = take_identifier(p);
    LIST_PUSH(p->arena, p->windows.extending, use);
}

static AstWindow *read_window(Parser *p) {
    AstWindow *window = NEW(p->arena, AstWindow);
    expect(p, "(");
    if (token_is_identifier(p->token) && !at(p, "PARTITION") && !at(p, "ROWS") && !at(p, "RANGE"))
        read_base_window(p, window);
    if (accept(p, "PARTITION BY"))
        do
            LIST_PUSH(p->arena, window->partition, read_value(p));
        while (accept(p, ","));
    window->order = read_orders(p);
    read_frame(p, window);
    expect(p, ")");
    return window;
}

AstWindow *read_over(Parser *p) {
    if (!accept(p, "OVER"))
        return NULL;
    if (at(p, "("))
        return read_window(p);
    AstWindow *window = NEW(p->arena, AstWindow);
    read_base_window(p, window);
    return window;
}

static const AstWindow *find_window(const Parser *p, const char *name) {
    FOR_EACH (defined, p->windows.defined)
        if (g_ascii_strcasecmp(defined->name, name) == 0)
            return defined->window;
    return NULL;
}

static void extend_window(Parser *p, const NamedWindow *use) {
    const AstWindow *base = find_window(p, use->name);
    AstWindow *window = use->window;
    if (!base) {
        fail_at(p, use->line, ERR_NO_SUCH_WINDOW, "The window '%s' is not defined before this use.", use->name);
        return;
    }
    if ((base->partition.count && window->partition.count) || (base->order.count && window->order.count) ||
        (base->frame && window->frame))
        fail_at(p, use->line, ERR_WINDOW_REDEFINED, "OVER repeats a part that the window '%s' has.", use->name);
    if (base->partition.count)
        window->partition = base->partition;
    if (base->order.count)
        window->order = base->order;
    if (base->frame) {
        window->frame = base->frame;
        window->start = base->start;
        window->end = base->end;
    }
}

static void resolve_from(Parser *p, uint32_t first) {
    for (uint32_t i = first; i < p->windows.extending.count; i++)
        extend_window(p, &p->windows.extending.items[i]);
    p->windows.extending.count = first;
}

void resolve_windows(Parser *p) { resolve_from(p, 0); }

void read_window_clause(Parser *p) {
    p->windows.defined.count = 0;
    if (!at(p, "WINDOW") || !token_is(ahead(p, 2), "AS"))
        return;
    p->token++;
    do {
        uint32_t uses = p->windows.extending.count;
        NamedWindow named = {take_identifier(p)};
        if (find_window(p, named.name) || p->windows.defined.count == MOST_NAMED_WINDOWS)
            FAIL(p, ERR_WINDOW_REDEFINED, "A query may name %d windows, each once.", MOST_NAMED_WINDOWS);
        expect(p, "AS");
        named.window = read_window(p);
        resolve_from(p, uses);
        LIST_PUSH(p->arena, p->windows.defined, named);
    } while (accept(p, ","));
}
