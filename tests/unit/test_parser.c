#include "common/types/collation.h"
#include "control-node/parser/parser.h"
#include "tests/unit/test.h"

#include <glib.h>

static Error parse_error(const char *sql) {
    SCOPED_ARENA(arena);
    AstStatements statements;
    Error error;
    return parse_batch(&arena, text_of(sql), (ParseOptions){0}, &statements, &error) ? (Error){0} : error;
}

static AstStatements parse(Arena *arena, const char *sql) {
    AstStatements statements;
    Error error;
    if (!parse_batch(arena, text_of(sql), (ParseOptions){0}, &statements, &error))
        fail_msg("%s: %s", sql, error.message);
    return statements;
}

TEST(statements_need_no_semicolons) {
    static const struct {
        const char *sql;
        uint32_t count;
    } cases[] = {
        {"SELECT 1 SELECT 2 a SELECT b FROM t PRINT 'x'", 4},
        {"BEGIN TRAN INSERT t VALUES (1) COMMIT TRAN RETURN", 4},
        {"EXEC p 1, x EXEC q DECLARE @a int SET @a = 1 again: GOTO again", 6},
        {"SELECT a FROM t\nRENAME OBJECT t TO u\nCOPY INTO u FROM 'f'", 3},
        {"IF 1 = 1 SELECT 1; ELSE SELECT 2;; /* a /* nested */ comment */ -- and another", 1},
        {"sp_who", 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_ARENA(arena);
        assert_int_equal(parse(&arena, cases[i].sql).count, cases[i].count);
    }
}

TEST(old_and_generated_spellings_are_read) {
    static const char *const cases[] = {
        "SELECT * FROM t a (TABLOCKX, HOLDLOCK), u HOLDLOCK, v WITH (NOLOCK INDEX(0)), {oj w LEFT JOIN x ON 1 = 1}",
        "SELECT £5, {t '12:00'} INTO #t ON [PRIMARY] FROM t WHERE a LIKE 'b' {escape '!'}",
        "SELECT 1 FROM t GROUP BY a WITH (DISTRIBUTED_AGG), b",
        "DECLARE @@old int, @é int; EXEC p;1 @@OLD, @É",
        "CREATE TABLE t (a int PRIMARY KEY WITH FILLFACTOR = 9, PAD_INDEX, b int, UNIQUE (b) CHECK (a > 0))",
        "ALTER TABLE t DROP CONSTRAINT k WITH (ONLINE = OFF) DROP TRIGGER IF EXISTS x",
        "CREATE DATABASE d CONTAINMENT = NONE ON PRIMARY (NAME = d, SIZE = 8KB) LOG ON (NAME = l) COLLATE c",
        "ALTER DATABASE d SET SINGLE_USER WITH ROLLBACK AFTER 5 SECONDS",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_ARENA(arena);
        parse(&arena, cases[i]);
    }
}

TEST(operators_bind_as_in_sql_server) {
    SCOPED_ARENA(arena);
    Error error;
    const AstExpr *either = parse_expression(&arena, TEXT("NOT a = 1 AND b = 2 OR c + d * e & f > 0"), &error);
    assert_int_equal(either->kind, AST_OR);
    assert_int_equal(either->args.items[0]->args.items[0]->kind, AST_NOT);
    const AstExpr *masked = either->args.items[1]->args.items[0];
    assert_int_equal(masked->op, AST_OP_BIT_AND);
    assert_int_equal(masked->args.items[0]->args.items[1]->op, AST_OP_MULTIPLY);
}

TEST(errors_have_their_number_and_line) {
    static const struct {
        const char *sql;
        int32_t number;
        uint32_t line;
    } cases[] = {
        {"SELECT 1,\n2 +;", 102, 2},
        {"SELECT 'a\nb',\nFROM t", 156, 3},
        {"\nSELECT 'open\n\n", 105, 2},
        {"SELECT 1 /* open", 113, 1},
        {"SELECT 1\nCREATE VIEW v AS SELECT 1 a", 111, 2},
        {"SELECT @missing", 137, 1},
        {"DECLARE @a int\nDECLARE @A int", 134, 2},
        {"GOTO nowhere", 133, 1},
        {"GOTO x BEGIN TRY x: PRINT 1 END TRY BEGIN CATCH END CATCH", 1026, 1},
        {"BREAK", 135, 1},
        {"SELECT 1 WHERE 1", 4145, 1},
        {"SELECT * FROM (SELECT a FROM t ORDER BY a) x", 1033, 1},
        {"CREATE FUNCTION f () RETURNS int AS BEGIN\nPRINT 1 RETURN 1 END", 443, 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error = parse_error(cases[i].sql);
        if (error.number != cases[i].number || error.line != cases[i].line)
            fail_msg("%s: error %d at line %u", cases[i].sql, error.number, error.line);
    }
}

TEST(missing_features_are_refused_by_name) {
    static const char *const cases[][2] = {
        {"CREATE TRIGGER x ON t AFTER INSERT AS PRINT 1", "triggers"},
        {"DECLARE @x xml", "xml"},
        {"SELECT a FROM t FOR XML PATH('')", "FOR XML"},
        {"CREATE TABLE t (g geography)", "spatial"},
        {"CREATE PROCEDURE p AS EXTERNAL NAME a.b.c", "CLR"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error = parse_error(cases[i][0]);
        assert_int_equal(error.number, ERR_NOT_SUPPORTED);
        assert_non_null(strstr(error.message, cases[i][1]));
    }
}

TEST(depth_is_bounded) {
    static const char *const pieces[] = {
        "(", "-", "ABS(", "(SELECT ", "1 + ", "CASE WHEN 1 = 1 THEN ", "1 BEGIN SELECT "};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        g_autoptr(GString) sql = g_string_new("SELECT ");
        for (int n = 0; n < 2 * PARSER_MAX_HEIGHT; n++)
            g_string_append_printf(sql, "%s ", pieces[i]);
        assert_int_equal(parse_error(sql->str).number, ERR_NESTED_TOO_DEEPLY);
    }
}

TEST(names_in_strings_may_be_quoted_and_leave_parts_out) {
    SCOPED_ARENA(arena);
    AstName name;
    assert_true(parse_name(&arena, TEXT("tempdb..[a.]]b]"), &name));
    assert_string_equal(name.database, "tempdb");
    assert_null(name.schema);
    assert_string_equal(name.name, "a.]b");
    assert_false(parse_name(&arena, TEXT("a.b.c.d"), &name));
    assert_false(parse_name(&arena, TEXT("[open"), &name));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statements_need_no_semicolons),
        cmocka_unit_test(old_and_generated_spellings_are_read),
        cmocka_unit_test(operators_bind_as_in_sql_server),
        cmocka_unit_test(errors_have_their_number_and_line),
        cmocka_unit_test(missing_features_are_refused_by_name),
        cmocka_unit_test(depth_is_bounded),
        cmocka_unit_test(names_in_strings_may_be_quoted_and_leave_parts_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
