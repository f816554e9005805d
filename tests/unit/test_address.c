/* URLs of object stores. Nothing here connects to anything. */
#include <string.h>

#include "common/files/remote/address.h"
#include "tests/unit/test.h"

TEST(each_form_gives_its_origin_container_key_and_realm) {
    static const char *const CASES[][2] = {
        {"s3://lake/a/b.csv", "https://lake.s3.amazonaws.com  a/b.csv us-east-1"},
        {"s3://my.lake.s3.eu-west-1.amazonaws.com/a", "https://my.lake.s3.eu-west-1.amazonaws.com  a eu-west-1"},
        {"s3://s3.eu-west-1.amazonaws.com/lake/a%20", "https://s3.eu-west-1.amazonaws.com /lake a%20 eu-west-1"},
        {"S3://store.example:9000/lake", "https://store.example:9000 /lake  us-east-1"},
        {"s3://127.0.0.1.example/lake/a", "https://127.0.0.1.example /lake a us-east-1"},
        {"https://acme.blob.core.windows.net/raw/a%20b", "https://acme.blob.core.windows.net /raw a b acme"},
        {"abfss://raw@acme.dfs.core.windows.net/a/", "https://acme.blob.core.windows.net /raw a/ acme"},
        {"wasb://raw@acme.blob.core.windows.net", "https://acme.blob.core.windows.net /raw  acme"},
        {"http://localhost:1/acme/raw/a", "http://localhost:1 /acme/raw a acme"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        SCOPED_ARENA(arena);
        Address address, other;
        Error error;
        assert_true(address_parse(&arena, CASES[i][0], &address, &error));
        assert_string_equal(
            arena_printf(&arena, "%s %s %s %s", address.origin, address.container, address.key, address.realm),
            CASES[i][1]);
        assert_true(address_parse(&arena, address_url(&arena, &address, "é/50%?#.csv"), &other, &error));
        assert_string_equal(other.key, "é/50%?#.csv");
        assert_string_equal(other.container, address.container);
    }
}

TEST(what_is_not_a_store_is_refused_without_being_repeated) {
    static const char *const URLS[] = {"hdfs://cluster.example/a",
                                       "file:///a",
                                       "s3://",
                                       "s3://id:hunter2@store.example/lake/a",
                                       "s3://store.example/",
                                       "s3://lake/a/../b",
                                       "http://acme.blob.example/raw/a",
                                       "https://www.example/a/b",
                                       "https://acme.blob.example/raw/a?sig=hunter2",
                                       "https://acme.blob.example/raw/%2e%2e/a",
                                       "https://localhost:1@store.example/a/b",
                                       "http://localhost:1/acme"};
    for (size_t i = 0; i < COUNT_OF(URLS); i++) {
        SCOPED_ARENA(arena);
        Error error;
        assert_false(address_parse(&arena, URLS[i], &(Address){0}, &error));
        assert_null(strstr(error.message, "hunter2"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_gives_its_origin_container_key_and_realm),
        cmocka_unit_test(what_is_not_a_store_is_refused_without_being_repeated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
