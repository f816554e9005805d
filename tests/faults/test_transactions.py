"""Sessions that write at the same time, and the compaction and garbage collection that run beside them."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor, wait

from harness.client import Client, Reply
from harness.warehouse import WarehouseTest, wait_until


def numbers(reply: Reply) -> list[int]:
    return [number for number, _ in reply.errors]


class Transactions(WarehouseTest):
    def setUp(self) -> None:
        self.pool = self.enterContext(ThreadPoolExecutor(8))
        self.a, self.b = self.session(), self.session()
        self.a.must(
            "DROP TABLE IF EXISTS child, t, u;"
            "CREATE TABLE t (k int, v int) WITH (DISTRIBUTION = HASH(k)); CREATE TABLE u (k int PRIMARY KEY);"
            "INSERT t SELECT value, 0 FROM GENERATE_SERIES(1, 30000); INSERT u VALUES (1)"
        )

    def session(self) -> Client:
        return self.enterContext(self.warehouse.client())

    def blocked(self, session: Client, sql: str) -> Future[Reply]:
        future = self.pool.submit(session.run, sql)
        self.assertFalse(wait([future], 0.3).done)
        return future

    def repeat(self, times: int, *bodies: str) -> None:
        loop = "SET NOCOUNT ON; DECLARE @i int = 0; WHILE @i < {} BEGIN SET @i += 1; {} END"
        sessions = [self.session() for _ in bodies]
        list(self.pool.map(Client.must, sessions, [loop.format(times, body) for body in bodies]))

    def totals(self, session: Client) -> list[int]:
        return [int(value or 0) for value in session.must("SELECT COUNT(*), SUM(v) FROM t")[0]]

    def test_concurrent_writes_lose_nothing(self) -> None:
        self.repeat(
            200,
            "UPDATE t SET v += 1 WHERE k = 1",
            "UPDATE t SET v += 1 WHERE k IN (1, @i + 1000)",
            "BEGIN TRAN; DELETE t WHERE k = @i + 2000; INSERT t VALUES (-@i, 1); COMMIT",
            "BEGIN TRAN; UPDATE t SET v = 1000 WHERE k = 1; ROLLBACK",
            "INSERT t VALUES (0, 1)",
            "IF (SELECT COUNT(*) FROM t WHERE k <> 0) <> 30000 THROW 50000, 'a reader saw half a commit', 1",
        )
        self.assertEqual(self.totals(self.a), [30200, 1000])
        self.warehouse.run("check")

    def test_a_key_holds_against_another_transaction(self) -> None:
        self.a.must("BEGIN TRAN; INSERT u VALUES (2)")
        second = self.blocked(self.b, "INSERT u VALUES (2)")
        self.a.must("COMMIT")
        self.assertEqual(numbers(second.result()), [2627])

    def test_a_foreign_key_holds_against_another_transaction(self) -> None:
        self.a.must("CREATE TABLE child (k int REFERENCES u); BEGIN TRAN; INSERT child VALUES (1)")
        deletion = self.blocked(self.b, "DELETE u")
        self.a.must("COMMIT")
        self.assertEqual(numbers(deletion.result()), [547])

    def test_a_deadlock_ends_one_transaction(self) -> None:
        self.a.must("BEGIN TRAN; UPDATE t SET v = 1 WHERE k = 1")
        self.b.must("BEGIN TRAN; DELETE u")
        first = self.blocked(self.a, "INSERT u VALUES (5); COMMIT")
        second = self.b.run("UPDATE t SET v = 1 WHERE k = 2; COMMIT")
        self.assertEqual(sorted([numbers(first.result()), numbers(second)]), [[], [1205]])
        self.assertEqual(self.totals(self.a), [30000, 1])

    def test_a_lock_times_out_and_readers_never_wait(self) -> None:
        self.a.must("BEGIN TRAN; TRUNCATE TABLE t")
        self.assertEqual(numbers(self.b.run("SET LOCK_TIMEOUT 20; INSERT t VALUES (0, 0)")), [1222])
        self.assertEqual(self.totals(self.b), [30000, 0])

    def test_a_waiting_writer_follows_the_name(self) -> None:
        self.a.must("BEGIN TRAN; DROP TABLE t; CREATE TABLE t (v int, k int)")
        insert = self.blocked(self.b, "INSERT t (k, v) VALUES (1, 7)")
        self.a.must("COMMIT")
        self.assertEqual(numbers(insert.result()), [])
        self.assertEqual(self.totals(self.a), [1, 7])

    def test_two_transactions_cannot_create_one_name(self) -> None:
        self.a.must("BEGIN TRAN; CREATE TABLE child (a int)")
        second = self.blocked(self.b, "CREATE TABLE CHILD (b int)")
        self.a.must("COMMIT")
        self.assertEqual(numbers(second.result()), [2714])

    def test_a_snapshot_outlasts_writes_and_then_conflicts(self) -> None:
        self.a.must("SET TRANSACTION ISOLATION LEVEL SNAPSHOT; BEGIN TRAN; SELECT COUNT(*) FROM t")
        self.b.must("UPDATE t SET v = 1; ALTER TABLE t REBUILD; WAITFOR DELAY '00:00:00.5'")
        self.assertEqual(self.totals(self.a), [30000, 0])
        self.assertEqual(numbers(self.a.run("UPDATE t SET v = 5")), [3960])

    def test_compaction_is_no_conflict(self) -> None:
        self.repeat(70, "UPDATE t SET v = 1 WHERE k = @i")
        self.a.must("SET TRANSACTION ISOLATION LEVEL SNAPSHOT; BEGIN TRAN; SELECT COUNT(*) FROM t")
        self.b.must("ALTER TABLE t REBUILD")
        self.a.must("SAVE TRAN s; DELETE t; ROLLBACK TRAN s; UPDATE t SET v += 1; COMMIT")
        self.assertEqual(self.totals(self.b), [30000, 30070])

    def test_serializable_keeps_writers_off(self) -> None:
        self.a.must("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; BEGIN TRAN; SELECT COUNT(*) FROM t")
        insert = self.blocked(self.b, "INSERT t VALUES (0, 1)")
        self.a.must("COMMIT")
        self.assertEqual(numbers(insert.result()), [])

    def test_serializable_writers_take_turns(self) -> None:
        level = "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;"
        self.repeat(50, *[f"{level} UPDATE x SET v += 1 FROM t x WHERE k = 1; INSERT t VALUES (0, 1)"] * 3)
        self.assertEqual(self.totals(self.a), [30150, 300])

    def test_plain_inserts_run_beside_updates(self) -> None:
        self.a.must("BEGIN TRAN; INSERT t VALUES (-1, 0)")
        self.b.must("BEGIN TRAN; INSERT t VALUES (-2, 0); UPDATE t SET v += 1 WHERE k < 2")
        update = self.blocked(self.a, "UPDATE t SET v += 10 WHERE k < 2; COMMIT")
        self.b.must("COMMIT")
        self.assertEqual(numbers(update.result()), [])
        self.assertEqual(self.totals(self.b), [30002, 32])

    def test_a_snapshot_updates_a_table_that_has_grown(self) -> None:
        self.a.must("SET TRANSACTION ISOLATION LEVEL SNAPSHOT; BEGIN TRAN; UPDATE t SET v = 1 WHERE k < 2")
        self.b.must("INSERT t VALUES (0, 100)")
        self.a.must("UPDATE t SET v += 1 WHERE k < 2; COMMIT")
        self.assertEqual(self.totals(self.b), [30001, 102])

    def test_lock_hints(self) -> None:
        self.a.must("BEGIN TRAN; SELECT * FROM u WITH (HOLDLOCK)")
        self.b.must("SELECT * FROM u WITH (HOLDLOCK)")
        self.assertEqual(numbers(self.b.run("SELECT * FROM u WITH (UPDLOCK, NOWAIT)")), [1222])
        self.assertEqual(numbers(self.b.run("DELETE u WITH (NOWAIT)")), [1222])

    def test_a_global_temporary_table_goes_with_its_session(self) -> None:
        self.a.must("SELECT 7 AS n INTO ##shared")
        self.assertEqual(self.b.must("UPDATE ##shared SET n += 1; SELECT n FROM ##shared"), [["8"]])
        self.a.close()
        wait_until(lambda: self.b.must("SELECT OBJECT_ID('tempdb..##shared')") == [[None]])

    def test_counters_go_on_after_a_restart(self) -> None:
        take = "INSERT counted DEFAULT VALUES; SELECT NEXT VALUE FOR s, MAX(id) FROM counted"
        self.a.must("CREATE SEQUENCE s START WITH 1; CREATE TABLE counted (id int IDENTITY)")
        self.a.must(f"{take}; BEGIN TRAN; {take}; ROLLBACK")
        self.warehouse.run("down")
        self.warehouse.run("up")
        self.assertEqual(self.session().must(take), [["3", "3"]])

    def stored_bytes(self) -> int:
        return sum(file.stat().st_blocks * 512 for file in self.warehouse.dir.rglob("data.mdb"))

    def test_space_is_used_again(self) -> None:
        rows = "SELECT CAST(NEWID() AS char(36)) AS s, {} AS n FROM GENERATE_SERIES(1, 200000)"
        churn = (
            f"CREATE TABLE big AS {rows.format(1)}; UPDATE big SET n = 2; DROP TABLE big;"
            f"BEGIN TRAN; CREATE TABLE big AS {rows.format(1)}; ROLLBACK; WAITFOR DELAY '00:00:00.3'"
        )

        def stops_growing() -> bool:
            before = self.stored_bytes()
            for _ in range(2):
                self.a.must(churn)
                self.assertEqual(
                    numbers(self.a.run(f"SELECT * INTO big FROM ({rows.format('1 / (value - 199999)')}) r")), [8134]
                )
            return self.stored_bytes() - before < 4 << 20

        wait_until(stops_growing)
