/* Parquet files read back as they were written, a damaged one is an error, and statistics rule out row groups. */
#include <glib/gstdio.h>

#include "common/files/parquet/encodings.h"
#include "common/files/parquet/parquet.h"
#include "common/types/convert.h"
#include "common/types/moment.h"
#include "tests/unit/random_column.h"
#include "tests/unit/test.h"

static const Type TYPES[] = {{TYPE_BIGINT},
                             {TYPE_BIT},
                             {TYPE_TINYINT},
                             {TYPE_SMALLINT},
                             {TYPE_INT},
                             {TYPE_DECIMAL, 15, 2},
                             {TYPE_DECIMAL, 38, 9},
                             {TYPE_SMALLMONEY, 0, 4},
                             {TYPE_MONEY, 0, 4},
                             {TYPE_REAL},
                             {TYPE_FLOAT},
                             {TYPE_DATE},
                             {TYPE_TIME, 0, 2},
                             {TYPE_TIME, 0, 7},
                             {TYPE_SMALLDATETIME},
                             {TYPE_DATETIME},
                             {TYPE_DATETIME2, 0, 5},
                             {TYPE_DATETIME2, 0, 7},
                             {TYPE_DATETIMEOFFSET, 0, 3},
                             {TYPE_VARCHAR, .length = 400},
                             {TYPE_NVARCHAR, .length = LENGTH_MAX},
                             {TYPE_VARBINARY, .length = 400},
                             {TYPE_UNIQUEIDENTIFIER}};

typedef struct {
    Sink sink;
    Arena arena;
    char *folder;
    FileEntry entry;
    PlanFile plan;
    uint32_t count, rows, rows_read;
    Value *values[COUNT_OF(TYPES)];
} Sample;

static Value random_value(GRand *random, Type type, uint32_t style, Arena *arena) {
    Uint128 bits = (Uint128)any_bits(random) << 64 | any_bits(random);
    Value value = {.wide = (Int128)bits};
    if (type_rep(type) == REP_TEXT)
        return (Value){.text = random_text(random, style, arena)};
    if (type_is_float(type))
        return (Value){.real = (float)g_rand_double_range(random, -1e9, 1e9)};
    if (type_is_exact(type))
        return exact_value(type, (Int128)(bits % ((Uint128)exact_max(type) - (Uint128)exact_min(type) + 1) +
                                          (Uint128)exact_min(type)));
    Moment moment = {DAY_1900 * TICKS_PER_DAY + (int64_t)(bits % (60000 * TICKS_PER_DAY)),
                     (int32_t)pick(random, 1200) - 600};
    assert_true(!type_is_temporal(type) || moment_to_value(moment, type, &value));
    return value;
}

/* The first column numbers the rows. */
static bool check_rows(Sink *sink, Batch *batch, Error *error UNUSED) {
    Sample *sample = (Sample *)sink;
    for (uint32_t row = 0; row < batch->rows; row++) {
        int64_t number = vector_value(batch_column(batch, 0), row).integer;
        assert_in_range(number, 0, sample->rows - 1);
        for (uint32_t i = 0; i < sample->count; i++)
            assert_true(same_value(TYPES[i], vector_value(batch_column(batch, i), row), sample->values[i][number]));
    }
    sample->rows_read += batch->rows;
    return true;
}

static void write_sample(Sample *sample, uint32_t seed, uint32_t count, uint32_t rows, ParquetCodec codec) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    *sample =
        (Sample){{check_rows}, .folder = g_dir_make_tmp(NULL, NULL), FILE_ENTRY__INIT, PLAN_FILE__INIT, count, rows};
    Arena *arena = &sample->arena;
    ParquetColumn columns[COUNT_OF(TYPES)];
    sample->plan.columns = RAW_ARRAY(arena, FileColumn *, sample->plan.n_columns = count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t null_percent = i ? (uint32_t[]){0, 5, 100}[pick(random, 3)] : 0, style = pick(random, 3);
        columns[i] = (ParquetColumn){arena_printf(arena, "c%u", i), TYPES[i], null_percent || pick(random, 2)};
        FileColumn read = {.field = i, type_pack(TYPES[i]), columns[i].nullable, (char *)columns[i].name};
        sample->plan.columns[i] = arena_copy(arena, &read, sizeof read);
        sample->values[i] = RAW_ARRAY(arena, Value, rows);
        for (uint32_t row = 0; row < rows; row++)
            sample->values[i][row] = !i                                 ? (Value){.integer = row}
                                     : pick(random, 100) < null_percent ? NULL_VALUE
                                                                        : random_value(random, TYPES[i], style, arena);
    }
    Error error;
    sample->entry.path = arena_printf(arena, "%s/sample.parquet", sample->folder);
    OutputFile *out = output_open(sample->entry.path, NULL, &error);
    ParquetWriter *writer = parquet_writer_new(columns, count, codec, out, NULL, &error);
    for (uint32_t first = 0; first < rows; first += BATCH_ROWS) {
        SCOPED_ARENA(scratch);
        const Vector *vectors[COUNT_OF(TYPES)];
        for (uint32_t i = 0; i < count; i++)
            vectors[i] =
                vector_from_values(&scratch, TYPES[i], sample->values[i] + first, MIN(rows - first, BATCH_ROWS));
        assert_true(parquet_writer_add(writer, batch_new(&scratch, vectors, count, vectors[0]->count), &error));
    }
    assert_true(parquet_writer_finish(writer, &error) && output_finish(out, &error));
    parquet_writer_free(writer);
    GStatBuf status;
    g_stat(sample->entry.path, &status);
    sample->entry.bytes = (uint64_t)status.st_size;
    sample->plan.files = arena_copy(arena, &(FileEntry *){&sample->entry}, sizeof(FileEntry *));
    sample->plan.n_files = 1;
}

static bool read_sample(Sample *sample, const Expr *condition, Error *error) {
    ParquetSource *source = parquet_source_new(&sample->plan, condition);
    Budget budget = {.limit_bytes = 64 << 20};
    bool ok = true;
    sample->rows_read = 0;
    for (uint32_t share = 0; ok && share < DISTRIBUTION_COUNT; share++)
        ok = parquet_read(source, share, &budget, &sample->sink, error);
    parquet_source_free(source);
    assert_int_equal(budget.used_bytes, 0);
    return ok;
}

static void remove_sample(Sample *sample) {
    g_remove(sample->entry.path);
    g_rmdir(sample->folder);
    g_free(sample->folder);
    arena_free(&sample->arena);
}

TEST(every_type_reads_back) {
    static const ParquetCodec CODECS[] = {PARQUET_UNCOMPRESSED, PARQUET_SNAPPY, PARQUET_GZIP, PARQUET_ZSTD};
    for (uint32_t seed = 0; seed < 12; seed++) {
        Sample sample;
        Error error;
        write_sample(&sample, seed, COUNT_OF(TYPES), (uint32_t[]){0, 13, 20000}[seed % 3], CODECS[seed % 4]);
        if (!read_sample(&sample, NULL, &error))
            fail_msg("%s", error.message);
        assert_int_equal(sample.rows_read, sample.rows);
        remove_sample(&sample);
    }
}

TEST(statistics_rule_out_row_groups) {
    Sample sample;
    Error error;
    write_sample(&sample, 1, 1, 300000, PARQUET_SNAPPY);
    Arena *arena = &sample.arena;
    const Expr *number = expr_column(arena, 0, TYPES[0], false), *edge = expr_integer(arena, TYPE_INT, 2 << 17);
    const struct {
        const Expr *condition;
        uint32_t rows;
    } cases[] = {{NULL, 300000},
                 {expr_compare(arena, COMPARE_LT, number, edge, &error), 2 << 17},
                 {expr_compare(arena, COMPARE_LE, number, edge, &error), 300000},
                 {expr_compare(arena, COMPARE_EQ, number, edge, &error), 300000 - (2 << 17)},
                 {expr_is_null(arena, number), 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(read_sample(&sample, cases[i].condition, &error));
        assert_int_equal(sample.rows_read, cases[i].rows);
    }
    remove_sample(&sample);
}

/* Pages have checksums and the footer has none, so in it only the structure and the counts can be found wrong. */
TEST(a_damaged_page_or_a_short_file_is_never_a_short_table) {
    Sample sample;
    Error error;
    write_sample(&sample, 2, 6, 40, PARQUET_SNAPPY);
    g_autofree char *bytes = NULL;
    gsize size;
    assert_true(g_file_get_contents(sample.entry.path, &bytes, &size, NULL));
    for (size_t at = 0; at < size; at++) {
        sample.entry.bytes = at;
        assert_false(read_sample(&sample, NULL, &error));
    }
    sample.entry.bytes = size;
    for (size_t at = 4; at < size - 8 - load_u32(bytes + size - 8); at++) {
        bytes[at] ^= 0x10;
        assert_true(
            g_file_set_contents_full(sample.entry.path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
        assert_true(!read_sample(&sample, NULL, &error) || sample.rows_read == sample.rows);
        bytes[at] ^= 0x10;
    }
    remove_sample(&sample);
}

TEST(a_value_that_does_not_fit_is_named) {
    Sample sample;
    Error error;
    write_sample(&sample, 3, 1, 300, PARQUET_SNAPPY);
    sample.plan.columns[0]->type = type_pack(type_of(TYPE_TINYINT));
    assert_false(read_sample(&sample, NULL, &error));
    assert_non_null(strstr(error.message, "at row 257, column c0: '256' does not convert to tinyint"));
    sample.plan.columns[0]->type = type_pack(type_text(TYPE_CHAR, 2, COLLATION_CI_AS));
    assert_false(read_sample(&sample, NULL, &error));
    assert_non_null(strstr(error.message, "at row 101, column c0: '100' is too long for char(2)"));
    remove_sample(&sample);
}

/* "axis", "axle", "b": prefixes of 0, 2 and 0 bytes, then suffixes of 4, 2 and 1. */
TEST(arrays_share_their_prefixes) {
    static const char PAGE[60 + PAGE_SLACK] = "\x80\x01\x04\x03\x00"
                                              "\x03\x03\0\0\0"
                                              "\x04\0\0\0\0\0\0\0\0\0\0\0"
                                              "\x80\x01\x04\x03\x08"
                                              "\x03\x01\0\0\0"
                                              "\x02\0\0\0"
                                              "axisleb";
    SCOPED_ARENA(arena);
    PageValues values;
    RawValues raw;
    assert_true(page_values_open(&values, PHYSICAL_BYTES, 0, PAGE_DELTA_BYTES, (Text){PAGE, 43}, &arena));
    for (int i = 0; i < 3; i++) {
        assert_true(page_values_take(&values, 1, &arena, &raw));
        assert_string_equal(arena_string(&arena, raw.arrays[0]), ((const char *[]){"axis", "axle", "b"}[i]));
    }
    assert_false(page_values_take(&values, 1, &arena, &raw));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_reads_back),
        cmocka_unit_test(statistics_rule_out_row_groups),
        cmocka_unit_test(a_damaged_page_or_a_short_file_is_never_a_short_table),
        cmocka_unit_test(a_value_that_does_not_fit_is_named),
        cmocka_unit_test(arrays_share_their_prefixes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
