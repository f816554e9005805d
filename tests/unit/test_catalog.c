/* The catalog without compute nodes: its parts here are inline, so no commit needs them. */
#include <glib.h>
#include <glib/gstdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control-node/catalog/change.h"
#include "control-node/catalog/tree.h"
#include "tests/unit/test.h"

static char *folder;
static Catalog *catalog;
static Error error;

static int set_up(UNUSED void **state) {
    folder = g_dir_make_tmp("sixty-catalog-XXXXXX", NULL);
    return !(catalog = catalog_open(folder, &error));
}

static int tear_down(UNUSED void **state) {
    static const char *const files[] = {"data.mdb", "lock.mdb", "journal", ""};
    if (catalog)
        catalog_close(catalog);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        g_autofree char *path = g_build_filename(folder, files[i], NULL);
        g_remove(path);
    }
    g_free(folder);
    return 0;
}

static LockMode for_insert(UNUSED const Table *table) { return LOCK_INSERT; }
static LockMode exclusively(UNUSED const Table *table) { return LOCK_EXCLUSIVE; }

static bool create(Transaction *transaction, const char *name) {
    transaction_statement_begin(transaction);
    uint32_t schema_id = transaction_find_schema(transaction, MASTER_ID, "dbo")->id;
    TableColumn column = {1, "a", type_of(TYPE_INT), true, NULL_VALUE};
    Object table = {OBJECT_TABLE, transaction_new_id(transaction, false), MASTER_ID, schema_id,
                    name,         .table.columns = {&column, 1}};
    return transaction_statement_end(transaction, transaction_define(transaction, &table), &error);
}

static bool write_rows(Transaction *transaction, const char *name, uint64_t rows, LockMode (*mode)(const Table *)) {
    static uint8_t padding[3000];
    const Object *table;
    transaction_statement_begin(transaction);
    bool locked = transaction_resolve_locked(transaction, (ObjectName){.name = name}, mode, false, &table, &error);
    if (locked) {
        Part written = PART__INIT;
        written.id = transaction_reserve_part(transaction);
        written.rows = rows;
        written.statistics = (ProtobufCBinaryData){sizeof padding, padding};
        Part *part = transaction_adopt_part(transaction, &written);
        transaction_change_parts(transaction, table->id, (PartChange){{&part, 1}});
    }
    return transaction_statement_end(transaction, locked, &error);
}

/* -1 if there is no such table. */
static int64_t rows_of(Transaction *transaction, const char *name) {
    transaction_statement_begin(transaction);
    const Object *table = transaction_find(transaction, (ObjectName){.name = name});
    int64_t rows = table ? (int64_t)table_row_count(&table->table) : -1;
    transaction_statement_end(transaction, true, &error);
    return rows;
}

TEST(a_tree_keeps_every_version) {
    enum { KEYS = 200, STEPS = 2000 };
    static uint32_t expected[STEPS][KEYS];
    Tree versions[STEPS] = {0};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t step = 1; step < STEPS; step++) {
        uint32_t key = g_rand_int_range(random, 0, KEYS);
        memcpy(expected[step], expected[step - 1], sizeof *expected);
        versions[step] = tree_retain(versions[step - 1]);
        if ((expected[step][key] = g_rand_int_range(random, 0, 3) ? step : 0))
            tree_put(&versions[step], (TreeEntry){{0, key % 3, key}, step});
        else
            tree_remove(&versions[step], (TreeKey){0, key % 3, key});
    }
    for (uint32_t step = 0; step < STEPS; step++) {
        SCOPED_ARENA(arena);
        uint32_t in_group = 0;
        for (uint32_t key = 0; key < KEYS; key++) {
            const TreeEntry *entry = tree_get(versions[step], (TreeKey){0, key % 3, key});
            assert_int_equal(entry ? entry->id : 0, expected[step][key]);
            in_group += entry && key % 3 == 1;
        }
        assert_int_equal(tree_list(&arena, versions[step], 0, 1).count, in_group);
        tree_release(versions[step]);
    }
}

TEST(inserts_of_two_transactions_both_count) {
    Transaction *a = transaction_new(catalog, NULL), *b = transaction_new(catalog, NULL);
    assert_true(create(a, "t"));
    transaction_begin(a);
    assert_true(write_rows(a, "t", 1, for_insert) && write_rows(b, "T", 10, for_insert));
    assert_int_equal(rows_of(a, "t"), 11);
    assert_int_equal(rows_of(b, "t"), 10);
    transaction_save(a, "s");
    assert_true(write_rows(a, "t", 100, for_insert) && write_rows(b, "t", 1000, for_insert));
    assert_true(transaction_rollback_to(a, "s") && transaction_commit(a, &error));
    assert_int_equal(rows_of(b, "t"), 1011);
    transaction_free(a);
    transaction_free(b);
}

TEST(a_kept_snapshot_conflicts_with_later_commits) {
    Transaction *a = transaction_new(catalog, NULL), *b = transaction_new(catalog, NULL);
    assert_true(create(a, "t"));
    transaction_set_isolation(a, ISOLATION_SNAPSHOT);
    transaction_begin(a);
    assert_int_equal(rows_of(a, "t"), 0);
    assert_true(write_rows(b, "t", 5, for_insert) && create(b, "u"));
    assert_int_equal(rows_of(a, "t"), 0);
    assert_false(write_rows(a, "t", 1, exclusively));
    assert_int_equal(error.number, ERR_WRITE_CONFLICT);
    assert_true(create(a, "u"));
    assert_false(transaction_commit(a, &error));
    assert_int_equal(error.number, ERR_WRITE_CONFLICT);
    transaction_free(a);
    transaction_free(b);
}

/* The child ends without closing, after enough commits to fill the journal more than once. */
static void commit_and_crash(int commits) {
    catalog_close(catalog);
    pid_t child = fork();
    if (!child) {
        Transaction *transaction = transaction_new(catalog_open(folder, &error), NULL);
        bool ok = create(transaction, "t");
        for (int i = 0; i < commits; i++)
            ok &= write_rows(transaction, "t", 1, for_insert);
        transaction_begin(transaction);
        _exit(!(ok && write_rows(transaction, "t", 1, for_insert) && create(transaction, "u")));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void expect_after_opening(int64_t rows) {
    assert_non_null(catalog = catalog_open(folder, &error));
    Transaction *transaction = transaction_new(catalog, NULL);
    assert_int_equal(rows_of(transaction, "t"), rows);
    assert_int_equal(rows_of(transaction, "u"), -1);
    transaction_free(transaction);
}

TEST(commits_survive_a_crash) {
    commit_and_crash(800);
    expect_after_opening(800);
}

TEST(a_torn_record_ends_the_journal) {
    commit_and_crash(3);
    g_autofree char *path = g_build_filename(folder, "journal", NULL), *bytes = NULL;
    gsize size;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    bytes[5000] ^= 1; /* in the second insert */
    assert_true(g_file_set_contents(path, bytes, size, NULL));
    expect_after_opening(1);
}

#define WITH_CATALOG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tree_keeps_every_version),
        WITH_CATALOG(inserts_of_two_transactions_both_count),
        WITH_CATALOG(a_kept_snapshot_conflicts_with_later_commits),
        WITH_CATALOG(commits_survive_a_crash),
        WITH_CATALOG(a_torn_record_ends_the_journal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
