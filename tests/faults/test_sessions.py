"""What a session does across connections and restarts: cancel, named locks, kept plans, start-up procedures."""

from __future__ import annotations

import pymssql

from harness.warehouse import WarehouseTest, rows, wait_until


class Sessions(WarehouseTest):
    def test_a_cancel_stops_loops_and_waits_and_no_try_catches_it(self) -> None:
        with self.warehouse.connect() as session:
            rows(session, "CREATE TABLE after_cancel (n int)")
            rows(session, "CREATE FUNCTION spin () RETURNS int AS BEGIN again: GOTO again RETURN 1 END")
        for endless in ("WHILE 1 = 1 CONTINUE", "WAITFOR DELAY '01:00'", "SELECT dbo.spin()"):
            with self.subTest(endless), self.warehouse.connect(timeout=1) as session:
                guarded = f"BEGIN TRY {endless} END TRY BEGIN CATCH INSERT after_cancel VALUES (2) END CATCH"
                with self.assertRaises(pymssql.Error):
                    rows(session, f"BEGIN TRAN; DELETE after_cancel; {guarded}; INSERT after_cancel VALUES (1); COMMIT")
            with self.warehouse.connect() as session:
                self.assertEqual(rows(session, "SELECT COUNT(*) FROM after_cancel WITH (TABLOCKX)"), [(0,)])

    def test_an_application_lock_keeps_others_out_until_its_owner_ends(self) -> None:
        take = "DECLARE @r int; EXEC @r = sp_getapplock 'job', '{}', '{}', 0; SELECT @r"
        with self.warehouse.connect() as first, self.warehouse.connect() as second:
            self.assertEqual(rows(first, "BEGIN TRAN; " + take.format("Exclusive", "Transaction")), [(0,)])
            self.assertEqual(rows(second, take.format("Shared", "Session")), [(-1,)])
            rows(first, "COMMIT")
            self.assertEqual(rows(second, take.format("Shared", "Session")), [(0,)])
            self.assertEqual(rows(first, take.format("Exclusive", "Session")), [(-1,)])
            second.close()
            wait_until(lambda: rows(first, take.format("Exclusive", "Session")) == [(0,)])

    def test_a_kept_plan_sees_what_another_session_commits(self) -> None:
        with self.warehouse.client() as reader, self.warehouse.client() as writer:
            writer.must("CREATE TABLE counted (n int)")
            for count in range(3):
                for _ in range(4):
                    self.assertEqual(reader.must("SELECT COUNT(n) FROM counted"), [[str(count)]])
                writer.must("INSERT counted VALUES (1)")
            writer.must("DROP TABLE counted")
            self.assertEqual(reader.run("SELECT COUNT(n) FROM counted").errors[0][0], 208)

    def test_start_up_procedures_run_at_each_start_and_do_not_hold_up_a_stop(self) -> None:
        with self.warehouse.connect("master") as session:
            rows(session, "CREATE TABLE dw.dbo.starts (n int)")
            rows(session, "CREATE PROCEDURE note_start AS INSERT dw.dbo.starts VALUES (1); WAITFOR DELAY '01:00'")
            rows(session, "EXEC sp_procoption 'note_start', 'startup', 'on'")
        for count in (1, 2):
            self.warehouse.run("down")
            self.warehouse.run("up")
            with self.warehouse.connect() as session:
                wait_until(lambda: rows(session, "SELECT COUNT(*) FROM starts") == [(count,)])  # noqa: B023
